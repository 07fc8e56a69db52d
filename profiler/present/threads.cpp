#include "profiler/present/threads.hpp"

#include <fmt/core.h>

#include <cmath>

#include "traces/frameworks/thread_pools.hpp"
#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

std::string pool_name(const Pool& pool) {
  return pool.kind == PoolKind::Other && !pool.library.empty() ? pool.library
                                                               : std::string(to_string(pool.kind));
}

std::string affinity_text(const Affinity& cpus) {
  if (cpus.first == cpus.last) return fmt::format("CPU {}", cpus.first);
  const std::string range = fmt::format("CPUs {}-{}", cpus.first, cpus.last);
  return cpus.fewest > cpus.last - cpus.first
             ? range
             : fmt::format("as few as {} of {}", cpus.fewest, range);
}

std::string describe_pools(const ThreadUse& use) {
  constexpr double kLeastShare = 0.01;
  std::map<std::string, int> counts;
  std::vector<std::string> phrases;
  for (const PoolUse& own : use.pools) {
    const Pool& pool = *own.pool;
    if (std::max(own.run_ms + own.wait_ms, own.working_ms + own.spinning_ms) <
        kLeastShare * use.wall_ms)
      continue;
    std::string phrase = printable(pool_name(pool));
    if (pool.kind != PoolKind::Main)
      phrase += ", " + counted(static_cast<uint64_t>(pool.threads),
                               is_compute_pool(pool.kind) ? "worker" : "thread");
    if (pool.affinity) phrase += " on " + affinity_text(*pool.affinity);
    if (counts[phrase]++ == 0) phrases.push_back(phrase);
  }
  for (std::string& phrase : phrases) {
    if (const int count = counts[phrase]; count > 1) phrase += fmt::format(" ({} times)", count);
  }
  return join(phrases, "; ");
}

/// An idle pool that keeps yielding its CPU can have nearly all the waiting, and delay no op.
std::string who_waits(const ThreadUse& use) {
  constexpr double kLeastShare = 0.1, kNearlyAll = 0.9;
  double wait_ms = 0;
  for (const PoolUse& own : use.pools) wait_ms += own.wait_ms;
  for (const PoolUse& own : use.pools) {
    if (use.wait_share > kLeastShare && own.wait_ms > kNearlyAll * wait_ms)
      return ", nearly all in " + printable(pool_name(*own.pool));
  }
  return {};
}

}  // namespace

std::string describe_requests(const RequestTimes& requests) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view name, double ms) {
    if (ms > 0) parts.push_back(fmt::format("{} {}", name, format_duration(ms)));
  };
  add("preparing", requests.preparing_ms);
  const auto calls = static_cast<uint64_t>(std::llround(requests.calls));
  add(calls > 1 ? counted(calls, "model call") : "the model", requests.model_ms);
  add("between the calls", requests.between_calls_ms);
  add(requests.knows_preparing ? "what follows" : "before and after", requests.following_ms);
  add("on other threads", requests.other_threads_ms);
  constexpr double kLeastIdleShare = 0.01;
  const std::string idle = requests.idle_ms > kLeastIdleShare * requests.mean_ms()
                               ? "; then idle for " + format_duration(requests.idle_ms)
                               : "";
  return fmt::format("{} (mean of {}): {}{}", format_duration(requests.mean_ms()),
                     with_thousands(requests.count), join(parts, ", "), idle);
}

Remarks thread_remarks(const Trace& trace, const ThreadUse& use) {
  std::vector<std::string> shares;
  if (const auto cpus = usable_cpus(trace.facts); use.busy_share && cpus)
    shares.push_back(fmt::format("{:.1f} of {:g} busy", *use.busy_share * *cpus, *cpus));
  if (use.spin_share)
    shares.push_back(format_percent(*use.spin_share) + " of the busy time is spinning");
  if (use.wait_share)
    shares.push_back(fmt::format("threads wait for one {} of the time{}",
                                 format_percent(*use.wait_share), who_waits(use)));
  if (shares.empty()) return {};
  Remarks remarks{{"CPUs", join(shares, "; ")}};
  if (const std::string pools = describe_pools(use); !pools.empty())
    remarks.emplace_back("Threads", pools);
  return remarks;
}

Table pools_table(const Trace& trace, const ThreadUse& use) {
  Table table{{{"pool"},
               {"library"},
               {"process"},
               {"threads"},
               {"affinity"},
               {"run_ms"},
               {"spin_ms"},
               {"wait_ms"}}};
  for (const PoolUse& own : use.pools) {
    const Pool& pool = *own.pool;
    table.rows.push_back({pool_name(pool), text_or_unknown(pool.library),
                          or_unknown(trace.processes[pool.process].pid), pool.threads,
                          text_or_unknown(pool.affinity ? affinity_text(*pool.affinity) : ""),
                          known_if(use.wait_share.has_value(), own.run_ms),
                          known_if(use.spin_share.has_value(), own.spinning_ms),
                          known_if(use.wait_share.has_value(), own.wait_ms)});
  }
  return table;
}

}  // namespace opscope::present
