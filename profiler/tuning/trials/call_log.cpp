#include "profiler/tuning/trials/call_log.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "traces/support/input.hpp"
#include "traces/support/npy.hpp"
#include "traces/support/quantities.hpp"

namespace opscope::tuning {
namespace {

std::set<std::filesystem::path> files_ending_in(const std::filesystem::path& folder,
                                                std::string_view ending) {
  std::set<std::filesystem::path> files;
  std::error_code is_missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder, is_missing)) {
    if (entry.path().extension() == ending) files.insert(entry.path());
  }
  return files;
}

std::optional<std::vector<SavedRows>> rows_from(const nlohmann::json& list, size_t& offset) {
  using enum SavedRows::Kind;
  if (list.is_null()) return std::nullopt;
  std::vector<SavedRows> all;
  for (const auto& entry : list) {
    const SavedRows::Kind kind = entry.at(0) == "real"      ? Real
                                 : entry.at(0) == "whole"   ? Whole
                                 : entry.at(0) == "padding" ? Padding
                                                            : Labels;
    const size_t rows = entry.at(2), width = entry.at(3);
    all.push_back(
        {kind, entry.at(1), width, offset,
         rows * width * (kind == Real || kind == Padding ? sizeof(float) : sizeof(int64_t))});
    offset += all.back().bytes;
  }
  return all;
}

void read_entry(const nlohmann::json& entry, const std::string& values_file, size_t source,
                CallLog& log) {
  const auto merge = [&](const char* key, auto& table) {
    if (!entry.contains(key)) return;
    for (const auto& [name, value] : entry[key].items()) value.get_to(table[name]);
  };
  merge("versions", log.versions);
  merge("reasons", log.reasons);
  merge("layers", log.layer_errors);
  if (entry.contains("turn")) log.last_turn = entry["turn"];
  if (entry.contains("used")) log.acted.merge(entry["used"].get<std::set<std::string>>());
  if (!entry.contains("model")) return;
  const auto ms = [&](const char* key) { return to_ms(entry.at(key).get<int64_t>()); };
  Call call{entry.at("process"),
            entry.at("model"),
            entry.at("index"),
            entry.at("thread"),
            source,
            entry.at("way"),
            entry.at("load"),
            ms("start_ns"),
            ms("end_ns"),
            ms("wall_ns"),
            ms("overhead_ns"),
            entry.at("is_setup"),
            entry.at("acted")};
  if (entry.contains("digest")) {
    size_t offset = entry.at("at");
    call.saved = {values_file, entry["digest"], rows_from(entry.at("inputs"), offset),
                  rows_from(entry.at("outputs"), offset)};
  }
  log.calls.push_back(std::move(call));
}

}  // namespace

CallLog read_call_log(const std::filesystem::path& folder) {
  CallLog log;
  size_t source = 0;
  for (std::filesystem::path path : files_ending_in(folder, ".calls")) {
    std::ifstream file(path);
    path.replace_extension(".values");
    try {
      for (std::string line; std::getline(file, line);)
        read_entry(nlohmann::json::parse(line), path, source, log);
    } catch (const nlohmann::json::exception&) {  // NOLINT(bugprone-empty-catch)
      // A process that was killed may have left half a line.
    }
    ++source;
  }
  return log;
}

CallLog read_runner_outputs(const std::filesystem::path& folder) {
  CallLog log;
  for (const std::filesystem::path& path : files_ending_in(folder, ".npy")) {
    const std::string bytes = Input(path, Input::Encoding::Binary).read_all();
    const NpyArray array = split_npy(bytes);
    const SavedRows rows{array.type == "<f4" ? SavedRows::Kind::Real : SavedRows::Kind::Whole,
                         array.dims, std::max<size_t>(array.data.size() / sizeof(float), 1),
                         bytes.size() - array.data.size(), array.data.size()};
    log.calls.push_back({.model = path.filename(),
                         .saved = SavedCall{path, 0, std::vector<SavedRows>(), std::vector{rows}}});
  }
  return log;
}

}  // namespace opscope::tuning
