#pragma once

// What /proc and the control groups' files say about a process.

#include <cstdint>
#include <optional>
#include <string>

namespace opscope::launch {

/// Since the process started, over all its threads and without its children.
struct ProcessCounts {
  int64_t page_faults = 0, user_ns = 0, system_ns = 0;
  int64_t resident_bytes = 0, peak_resident_bytes = 0;  ///< 0 once it has exited
};

/// Empty if it cannot be read.
std::string file_text(const std::string& path);

std::optional<ProcessCounts> read_process_counts(int pid);

/// From the variables that torchrun, Open MPI or MPICH started it with.
std::optional<int64_t> read_rank(int pid);

/// The cpu.stat of the group with the tightest CPU quota, among a process's group and those above
/// it. `membership` is the text of /proc/PID/cgroup.
std::optional<std::string> find_quota_statistics(const std::string& membership,
                                                 const std::string& root = "/sys/fs/cgroup");
std::optional<int64_t> read_throttled_ns(const std::string& statistics_path);

}  // namespace opscope::launch
