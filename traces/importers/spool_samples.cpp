#include "traces/importers/spool_samples.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "traces/file/spool_layout.hpp"
#include "traces/support/quantities.hpp"

namespace opscope::spool {

std::optional<uint32_t> process_at(const ProcessesByStart& processes, int64_t pid,
                                   int64_t time_ns) {
  const auto found = processes.find(pid);
  if (found == processes.end()) return std::nullopt;
  const auto later = found->second.upper_bound(time_ns);
  return later != found->second.begin() ? std::optional(std::prev(later)->second) : std::nullopt;
}

void add_samples(Trace& trace, const std::vector<std::filesystem::path>& files,
                 const ProcessesByStart& processes, int64_t from_ns, int64_t until_ns) {
  int64_t peak_bytes = 0;
  for (const auto& path : files) {
    std::ifstream file(path, std::ios::binary);
    for (SampleRecord seen{}; file.read(reinterpret_cast<char*>(&seen), sizeof seen);) {
      const auto found = process_at(processes, seen.pid, seen.time_ns);
      if (!found || seen.time_ns > until_ns) continue;
      const uint32_t process = *found;
      if (seen.rank >= 0) trace.processes[process].rank = seen.rank;
      if (seen.time_ns < from_ns) continue;
      peak_bytes =
          std::max(peak_bytes, from_ns > 0 ? seen.resident_bytes : seen.peak_resident_bytes);
      trace.samples.push_back({process, seen.time_ns, seen.page_faults, seen.resident_bytes,
                               seen.user_ns, seen.system_ns, seen.throttled_ns});
    }
  }
  if (peak_bytes > 0) trace.facts.peak_rss_mb.set(fmt::format("{:.1f}", to_mb(peak_bytes)));
}

}  // namespace opscope::spool
