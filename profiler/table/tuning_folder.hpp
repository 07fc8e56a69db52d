#pragma once

// `tune` leaves its runs and its result in a folder beside the file of remedies.

#include <string>
#include <vector>

namespace opscope {

struct RunFiles {
  std::vector<std::string> before;  ///< empty unless two sides are compared
  std::vector<std::string> after;
  std::string tuning;  ///< the result of the tuning that made them, if one did
};

std::string tuning_folder(const std::string& remedy_file);
std::string tuning_result_file(const std::string& folder);
/// A tuning's runs are "before-001.opscope" and so on. If it kept nothing, it has no "after".
RunFiles tuning_runs(const std::string& folder);
/// Renames the "after" runs of remedies that were not kept in the end, so that they show no gain.
void mark_runs_rejected(const std::string& folder);
/// Removes a tuning's runs and result, and no other file.
void remove_tuning(const std::string& folder);

/// A file of remedies or a tuning's folder stands for its runs, and such runs get its result.
RunFiles with_tuning(RunFiles files);

}  // namespace opscope
