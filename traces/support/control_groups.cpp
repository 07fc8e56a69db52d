#include "traces/support/control_groups.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

std::vector<std::filesystem::path> groups_above(const std::string& membership,
                                                const std::filesystem::path& root,
                                                std::string_view controller) {
  std::vector<std::filesystem::path> groups;
  for (const std::string_view line : split(membership, '\n')) {
    const auto fields = split(line, ':');  // number, controllers (none in version 2), path
    if (fields.size() < 3) continue;
    if (!fields[1].empty() && std::ranges::count(split(fields[1], ','), controller) == 0) continue;
    const std::filesystem::path mount = fields[1].empty() ? root : root / controller;
    // A container may have its own group at the mount point, and none of the folders on the path.
    std::filesystem::path group(line.substr(fields[0].size() + fields[1].size() + 2));
    for (group = group.relative_path(); !group.empty(); group = group.parent_path())
      groups.push_back(mount / group);
    groups.push_back(mount);
  }
  return groups;
}

}  // namespace

std::string own_control_groups() {
  std::string membership;
  std::getline(std::ifstream("/proc/self/cgroup"), membership, '\0');
  return membership;
}

std::optional<CpuQuota> find_cpu_quota(const std::string& membership, const std::string& root) {
  std::optional<CpuQuota> tightest;
  for (const auto& group : groups_above(membership, root, "cpu")) {
    // No limit reads "max" in version 2, and -1 in version 1.
    double quota = 0, period = 0;
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
      std::ifstream(group / "cpu.cfs_quota_us") >> quota;
      std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0 && (!tightest || quota / period < tightest->cpus))
      tightest = {quota / period, group / "cpu.stat"};
  }
  return tightest;
}

std::optional<double> find_memory_limit(const std::string& membership, const std::string& root) {
  std::optional<double> tightest;
  for (const auto& group : groups_above(membership, root, "memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (double bytes = 0; std::ifstream(group / name) >> bytes)
        tightest = std::min(tightest.value_or(bytes), bytes);
    }
  }
  return tightest;
}

}  // namespace opscope
