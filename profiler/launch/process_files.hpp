#pragma once

// What /proc and the control groups' files say about a process.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace opscope::launch {

/// Since the process started, over all its threads and without its children.
struct ProcessCounts {
  int64_t page_faults = 0, user_ns = 0, system_ns = 0;
  int64_t resident_bytes = 0, peak_resident_bytes = 0;  ///< 0 once it has exited
};

struct ProcessState {
  int parent;
  bool has_ended;  ///< and waits to be reaped
};

/// Empty if it cannot be read.
std::string file_text(const std::string& path);

std::optional<ProcessState> read_process_state(int pid);
std::optional<ProcessCounts> read_process_counts(int pid);

/// Whether any of them listens on a TCP port or a Unix socket.
bool is_listening(const std::vector<int>& pids);

/// From the variables that torchrun, Open MPI or MPICH started it with.
std::optional<int64_t> read_rank(int pid);

/// From a control group's cpu.stat.
std::optional<int64_t> read_throttled_ns(const std::string& statistics_path);

}  // namespace opscope::launch
