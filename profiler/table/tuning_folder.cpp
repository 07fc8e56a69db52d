#include "profiler/table/tuning_folder.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "traces/support/error.hpp"

namespace opscope {
namespace {

namespace fs = std::filesystem;

bool holds_tuning(const std::string& folder) {
  std::error_code ignored;
  return fs::is_regular_file(tuning_result_file(folder), ignored);
}

std::vector<std::string> runs_named(const std::string& folder, const std::string& side) {
  std::vector<std::string> runs;
  std::error_code is_missing;
  for (const auto& entry : fs::directory_iterator(folder, is_missing)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(side + "-0") && name.ends_with(".opscope")) runs.push_back(entry.path());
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
  return fs::path(remedy_file).replace_extension().string() + "-runs";
}

std::string tuning_result_file(const std::string& folder) {
  return fs::path(folder) / "tuning-result.json";
}

RunFiles tuning_runs(const std::string& folder) {
  return {runs_named(folder, "before"), runs_named(folder, "after"), tuning_result_file(folder)};
}

void mark_runs_rejected(const std::string& folder) {
  for (const fs::path run : runs_named(folder, "after")) {
    const std::string name = run.filename();
    fs::rename(run, run.parent_path() / ("rejected" + name.substr(name.find('-'))));
  }
}

void remove_tuning(const std::string& folder) {
  std::error_code is_missing;
  fs::remove(tuning_result_file(folder), is_missing);
  for (const char* side : {"before", "after", "rejected"}) {
    for (const std::string& run : runs_named(folder, side)) fs::remove(run, is_missing);
  }
}

RunFiles with_tuning(RunFiles files) {
  const fs::path first = files.after.front();
  if (files.before.empty() && files.after.size() == 1) {
    const std::string folder = first.extension() == ".json" ? tuning_folder(first) : first.string();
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
