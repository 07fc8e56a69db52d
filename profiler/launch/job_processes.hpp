#pragma once

// The processes that a recorded command has left behind.

#include <chrono>
#include <string>
#include <vector>

#include "profiler/launch/child_process.hpp"
#include "profiler/launch/spool_folder.hpp"

namespace opscope::launch {

struct LeftBehind {
  /// Each as "123 (name)", or as its pid alone if it is gone.
  std::vector<std::string> running, ended_abruptly;
};

/// Waits until no process of the job is left, `patience` is spent, or a request to stop arrives.
LeftBehind wait_for_job(const SpoolFolder& folder, std::chrono::milliseconds patience,
                        const Watcher& watcher);

void kill_job(const SpoolFolder& folder);

}  // namespace opscope::launch
