#include "profiler/launch/process_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

/// The number after the key that starts a line, as in "VmRSS:  120 kB".
std::optional<int64_t> keyed_number(std::string_view text, std::string_view key) {
  size_t at = text.find(key);
  while (at != std::string_view::npos && at > 0 && text[at - 1] != '\n')
    at = text.find(key, at + 1);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t", at + key.size())));
  return parse_integer(text.substr(0, text.find_first_of(" \n")));
}

/// In CPUs. No limit reads "max" in version 2 of control groups, and -1 in version 1.
std::optional<double> quota_of_group(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

std::string file_text(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::optional<ProcessCounts> read_process_counts(int pid) {
  // As proc(5) numbers them. The second field is the name, which may hold blanks and brackets.
  constexpr size_t kAfterName = 3, kMinorFaults = 10, kMajorFaults = 12, kUser = 14, kSystem = 15;
  const std::string stat = file_text(fmt::format("/proc/{}/stat", pid));
  const size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const auto fields = split(std::string_view(stat).substr(name_end + 2), ' ');
  if (fields.size() <= kSystem - kAfterName) return std::nullopt;
  const auto field = [&](size_t n) { return parse_integer(fields[n - kAfterName]).value_or(0); };
  const int64_t tick_ns = 1'000'000'000 / sysconf(_SC_CLK_TCK);
  const std::string status = file_text(fmt::format("/proc/{}/status", pid));
  return ProcessCounts{field(kMinorFaults) + field(kMajorFaults), field(kUser) * tick_ns,
                       field(kSystem) * tick_ns, keyed_number(status, "VmRSS:").value_or(0) * 1024,
                       keyed_number(status, "VmHWM:").value_or(0) * 1024};
}

std::optional<int64_t> read_rank(int pid) {
  const std::string environment = file_text(fmt::format("/proc/{}/environ", pid));
  const auto entries = split(environment, '\0');
  for (const std::string_view prefix : {"RANK=", "OMPI_COMM_WORLD_RANK=", "PMI_RANK="}) {
    for (const std::string_view entry : entries) {
      if (!entry.starts_with(prefix)) continue;
      if (const auto rank = parse_integer(entry.substr(prefix.size())); rank && *rank >= 0)
        return rank;
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_quota_statistics(const std::string& membership,
                                                 const std::string& root) {
  std::optional<std::string> found;
  double tightest = 0;
  for (const std::string_view line : split(membership, '\n')) {
    const auto fields = split(line, ':');  // number, controllers (none in version 2), path
    if (fields.size() < 3) continue;
    if (!fields[1].empty() && std::ranges::count(split(fields[1], ','), "cpu") == 0) continue;
    const std::filesystem::path mount = fields[1].empty() ? root : root + "/cpu";
    // A container may have its own group at the mount point, and none of the folders on the path.
    std::filesystem::path group(line.substr(fields[0].size() + fields[1].size() + 2));
    for (group = group.relative_path();; group = group.parent_path()) {
      if (const auto quota = quota_of_group(mount / group);
          quota && (!found || *quota < tightest)) {
        found = mount / group / "cpu.stat";
        tightest = *quota;
      }
      if (group.empty()) break;
    }
  }
  return found;
}

std::optional<int64_t> read_throttled_ns(const std::string& statistics_path) {
  const std::string statistics = file_text(statistics_path);
  if (const auto microseconds = keyed_number(statistics, "throttled_usec "))
    return *microseconds * 1000;
  return keyed_number(statistics, "throttled_time ");
}

}  // namespace opscope::launch
