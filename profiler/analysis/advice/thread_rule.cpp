#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "profiler/analysis/advice/rules.hpp"
#include "traces/frameworks/frameworks.hpp"

namespace opscope::advice {
namespace {

/// How many primitives run at once, on average while any does.
double concurrent_callers(const Analysis& analysis) {
  const Events& events = analysis.trace.events;
  double summed_ns = 0;
  double covered_ns = 0;
  int64_t until_ns = 0;
  for (uint32_t event = 0; event < events.size(); ++event) {
    if (events.kind[event] != EventKind::Execution) continue;
    const int64_t end_ns = events.end_ns(event);
    summed_ns += static_cast<double>(end_ns - events.start_ns[event]);
    covered_ns += static_cast<double>(
        std::max<int64_t>(end_ns - std::max(until_ns, events.start_ns[event]), 0));
    until_ns = std::max(until_ns, end_ns);
  }
  return covered_ns > 0 ? std::round(summed_ns / covered_ns) : 1;
}

}  // namespace

std::optional<Finding> thread_count(Analysis& analysis) {
  const Facts& run = analysis.trace.facts;
  // On a small machine, one thread may well be a choice. Not so where it is the default.
  const double many_cpus = main_traits(run).starts_with_one_thread ? 2 : 4;
  const bool is_sequential = run.runtime == Runtime::Sequential;
  const std::optional<double> threads = is_sequential ? 1 : run.threads.only();
  const std::optional<double> allowed = run.cpus.only();
  if (!threads || !allowed || run.called_in_region ||
      (analysis.trace.has_compute && analysis.spent.primitives.exec_calls == 0 &&
       !main_traits(run).has_own_kernels_only))
    return std::nullopt;
  const double cpus = std::min(*allowed, std::ceil(run.cpu_quota.only().value_or(*allowed)));
  // Callers share a thread pool, and each gets a team of its own from OpenMP.
  const double callers = run.runtime == Runtime::OpenMp ? concurrent_callers(analysis) : 1;
  const std::string facts = fmt::format(
      "The kernels ran on {:g} thread(s){}, with {:g} usable CPU(s).", *threads,
      callers > 1 ? fmt::format(" for each of {:g} callers at once", callers) : "", cpus);
  if (is_sequential && cpus >= many_cpus) {
    return Finding{.where = {{"the whole run"}},
                   .evidence = facts + " This build has no threading.",
                   .changes = {{Change::Kind::UseThreadedBuild}},
                   .rows = ReportRows{GroupKey::Thread}};
  }
  const bool too_many = *threads > 1 && *threads * callers > cpus;
  if (!too_many && (*threads * callers > 1 || cpus < many_cpus)) return std::nullopt;
  const double best = std::max(1.0, std::floor(cpus / callers));
  return Finding{
      .where = {{"the whole run"}},
      .evidence = facts + (too_many ? " Threads that wait for a CPU hold up every kernel."
                                    : " The rest stand idle."),
      .changes = {{Change::Kind::SetThreads, std::llround(best)}},
      .rows = ReportRows{GroupKey::Thread}};
}

}  // namespace opscope::advice
