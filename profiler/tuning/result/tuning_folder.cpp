#include "profiler/tuning/result/tuning_folder.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include <fstream>
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

namespace fs = std::filesystem;

bool holds_tuning(const std::string& folder) {
  std::error_code ignored;
  return fs::is_regular_file(tuning_result_file(folder), ignored);
}

std::vector<std::string> listed_names(const std::string& folder) {
  std::vector<std::string> names;
  std::ifstream list(fs::path(folder) / kTuningListName);
  for (std::string name; std::getline(list, name, '\0');)
    names.push_back(fs::path(name).filename());
  return names;
}

std::vector<std::string> runs_named(const std::string& folder, const std::string& side) {
  std::vector<std::string> runs;
  std::error_code is_missing;
  for (const auto& entry : fs::directory_iterator(folder, is_missing)) {
    const std::string name = entry.path().filename();
    const std::string number = name.substr(std::min(side.size() + 1, name.size()), 3);
    if (all_digits(number) && name == fmt::format("{}-{}.opscope", side, number))
      runs.push_back(entry.path());
  }
  std::ranges::sort(runs);
  return runs;
}

bool are_among(const std::vector<std::string>& files, const std::vector<std::string>& runs) {
  return std::ranges::all_of(files, [&](const std::string& file) {
    return std::ranges::any_of(runs, [&](const std::string& run) {
      std::error_code ignored;
      return fs::equivalent(file, run, ignored);
    });
  });
}

}  // namespace

std::string tuning_folder(const std::string& remedy_file) {
  constexpr int kMostGaps = 9;
  fs::path stem = remedy_file;
  const bool is_json = stem.extension() == ".json";
  if (is_json) stem.replace_extension();
  std::string free;
  // An earlier name may have come free since the tuning was stored.
  for (int number = 1, gaps = 0; gaps < kMostGaps; ++number) {
    std::string folder = stem.string() + (number > 1 ? fmt::format("-runs-{}", number) : "-runs");
    std::error_code ignored;
    if (!fs::exists(fs::symlink_status(folder, ignored))) {
      if (gaps++ == 0) free = folder;
      continue;
    }
    const std::vector<std::string> listed = listed_names(folder);
    // The first release kept no list.
    if (listed.empty() ? is_json && holds_tuning(folder)
                       : listed[0] == fs::path(remedy_file).filename())
      return folder;
  }
  return free;
}

std::string tuning_result_file(const std::string& folder) {
  return fs::path(folder) / kTuningResultName;
}

std::vector<std::string> files_of_tuning(const std::string& folder) {
  std::vector<std::string> names = listed_names(folder);
  if (!names.empty()) {
    names[0] = kTuningListName;
  } else if (holds_tuning(folder)) {
    names = {kTuningResultName};
    for (const char* side : {"before", "after", "rejected"}) {
      for (const fs::path run : runs_named(folder, side)) names.push_back(run.filename());
    }
  }
  return names;
}

RunFiles tuning_runs(const std::string& folder) {
  return {runs_named(folder, "before"), runs_named(folder, "after"), tuning_result_file(folder)};
}

RunFiles with_tuning(RunFiles files) {
  const fs::path first = files.after.front();
  if (files.before.empty() && files.after.size() == 1) {
    std::error_code ignored;
    const std::string folder =
        fs::is_directory(first, ignored) ? first.string() : tuning_folder(first);
    if (!holds_tuning(folder)) return files;
    RunFiles runs = tuning_runs(folder);
    if (runs.before.empty()) throw Error("{}: this tuning's traces are gone", folder);
    if (runs.after.empty()) runs.after = {std::exchange(runs.before, {}).front()};
    return runs;
  }
  const std::string folder = first.has_parent_path() ? first.parent_path() : ".";
  if (files.before.empty() || !holds_tuning(folder)) return files;
  const RunFiles runs = tuning_runs(folder);
  if (are_among(files.before, runs.before) && are_among(files.after, runs.after))
    files.tuning = runs.tuning;
  return files;
}

}  // namespace opscope
