#pragma once

#include <string>
#include <vector>

#include "traces/spool_layout.hpp"

namespace opscope::cli {

/// The temporary folder that one recording's processes write to.
class SpoolFolder {
 public:
  explicit SpoolFolder(bool with_dispatch);
  ~SpoolFolder() { remove(); }
  SpoolFolder(const SpoolFolder&) = delete;
  SpoolFolder& operator=(const SpoolFolder&) = delete;

  const std::string& path() const { return path_; }
  spool::Control control() const;
  /// The path, or a link to it if LD_PRELOAD and PYTHONPATH would split it in two.
  std::string listable(const std::string& path) const;

  struct Unfinished {
    std::vector<std::string> killed, running;  ///< pids
  };
  Unfinished unfinished_processes() const;

  /// So that `opscope run` can be recorded, and compared by `opscope ab`, like any program.
  void share_with_outer_recording() const;
  void remove() const;
  void keep() { kept_ = true; }

 private:
  std::string path_;
  int setup_errno_ = 0;
  bool kept_ = false;
};

}  // namespace opscope::cli
