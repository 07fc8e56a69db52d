#pragma once

// The limits that a container, a service manager or a batch queue sets on a process. Each function
// takes the text of /proc/PID/cgroup, and finds the tightest limit on that group and those above.

#include <optional>
#include <string>

namespace opscope {

constexpr const char* kControlGroupRoot = "/sys/fs/cgroup";

std::string own_control_groups();

struct CpuQuota {
  double cpus;
  std::string statistics_file;  ///< the cpu.stat of the group that sets it
};
std::optional<CpuQuota> find_cpu_quota(const std::string& membership,
                                       const std::string& root = kControlGroupRoot);

/// In bytes.
std::optional<double> find_memory_limit(const std::string& membership,
                                        const std::string& root = kControlGroupRoot);

}  // namespace opscope
