#pragma once

// `tune` leaves its runs and its result in a folder beside the file of remedies.

#include <optional>
#include <string>
#include <vector>

namespace opscope {

constexpr const char* kTuningResultName = "tuning-result.json";
/// Holds the name of the file of remedies, and then those of the tuning's files, each ended by NUL.
constexpr const char* kTuningListName = ".opscope-files";

struct RunFiles {
  std::vector<std::string> before;  ///< empty unless two sides are compared
  std::vector<std::string> after;
  std::string tuning;  ///< the result of the tuning that made them, if one did
};

/// "tuned-runs" for tuned.json. If something else has that name, it is "tuned-runs-2" and so on.
std::string tuning_folder(const std::string& remedy_file);
std::string tuning_result_file(const std::string& folder);
/// The names of the files in it that opscope made. A user may have added others.
std::vector<std::string> files_of_tuning(const std::string& folder);
/// A tuning's runs are "before-001.opscope" and so on. If it kept nothing, it has no "after".
RunFiles tuning_runs(const std::string& folder);

/// A file of remedies or a tuning's folder stands for its runs, and such runs get its result.
RunFiles with_tuning(RunFiles files);

}  // namespace opscope
