#pragma once

// Where a tuning is stored. An earlier one stays whole until the new one is.

#include <map>

#include "profiler/launch/locked_folder.hpp"

namespace opscope::tuning {

class TuningDestination {
 public:
  /// Throws if the file may not be replaced or cannot be written, or if another tuning has it.
  explicit TuningDestination(std::string remedy_file);

  const std::string& folder() const { return folder_; }
  bool has_earlier_tuning() const;
  /// `files` gives the paths of files to copy, by their names in the folder. If it throws, nothing
  /// has changed.
  void store(const std::string& remedies, const std::string& result,
             const std::map<std::string, std::string>& files) const;

 private:
  std::string remedy_file_;
  launch::LockedFolder aside_;
  std::string folder_;
};

}  // namespace opscope::tuning
