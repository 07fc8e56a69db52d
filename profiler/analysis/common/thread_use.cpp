#include "profiler/analysis/common/thread_use.hpp"

#include <cmath>

namespace opscope {

Selection::TimeRange span_of(const Profile& profile, const Selection& selection) {
  const Trace& trace = profile.trace;
  Selection::TimeRange span{INT64_MAX, 0};
  if (selection.steady_only || selection.steps) {
    for (const Step& step : profile.steps.all()) {
      if (selection.holds(step))
        span = {std::min(span.start_ns, step.start_ns), std::max(span.end_ns, step.end_ns)};
    }
    return {std::min(span.start_ns, span.end_ns), span.end_ns};
  }
  const std::vector<Tick>& ticks = trace.activity.ticks;
  if (trace.events.size() == 0 && !ticks.empty())
    span = {ticks.front().time_ns, ticks.back().time_ns};
  for (uint32_t event = 0; event < trace.events.size(); ++event)
    span = {0, std::max(span.end_ns, trace.events.end_ns(event))};
  if (selection.time)
    span = {selection.time->start_ns, std::min(span.end_ns, selection.time->end_ns)};
  return {std::min(span.start_ns, span.end_ns), span.end_ns};
}

std::optional<double> usable_cpus(const Facts& facts) {
  const std::optional<double> allowed = facts.cpus.only();
  return allowed ? std::optional(std::min(*allowed, facts.cpu_quota.only().value_or(*allowed)))
                 : std::nullopt;
}

ThreadUse thread_use(const Profile& profile, const Selection& selection) {
  // Fewer looks than these would leave a share to chance.
  constexpr double kShortestMs = 80, kLeastCovered = 0.8;
  constexpr size_t kFewestTicks = 20;
  const Trace& trace = profile.trace;
  const Activity& activity = trace.activity;
  if (activity.pools.empty()) return {};
  const auto span = span_of(profile, selection);
  ThreadUse use{.wall_ms = to_ms(span.end_ns - span.start_ns)};
  for (const Pool& pool : activity.pools) use.pools.push_back({&pool});

  double run_ms = 0, wait_ms = 0, ticked_ms = 0, spinning_ms = 0;
  int64_t seen_until_ns = span.start_ns;
  for (const PoolLoad& load : activity.loads) {
    const int64_t shared_ns =
        std::min(load.end_ns, span.end_ns) - std::max(load.start_ns, span.start_ns);
    if (shared_ns <= 0) continue;
    const double share = to_ms(shared_ns) / to_ms(load.end_ns - load.start_ns);
    use.pools[load.pool].run_ms += share * to_ms(load.run_ns);
    use.pools[load.pool].wait_ms += share * to_ms(load.wait_ns);
    run_ms += share * to_ms(load.run_ns);
    wait_ms += share * to_ms(load.wait_ns);
    seen_until_ns = std::max(seen_until_ns, std::min(load.end_ns, span.end_ns));
  }
  size_t ticks = 0;
  for (const Tick& tick : during(activity.ticks, span)) {
    if (tick.state == ThreadState::Blocked) continue;
    const bool spins = tick.state == ThreadState::Spinning;
    (spins ? use.pools[tick.pool].spinning_ms : use.pools[tick.pool].working_ms) +=
        to_ms(tick.weight_ns);
    ticked_ms += to_ms(tick.weight_ns);
    spinning_ms += spins ? to_ms(tick.weight_ns) : 0;
    ++ticks;
  }
  if (ticks >= kFewestTicks && ticked_ms > 0) use.spin_share = spinning_ms / ticked_ms;
  const double seen_ms = to_ms(seen_until_ns - span.start_ns);
  if (seen_ms < std::max(kShortestMs, kLeastCovered * use.wall_ms) || run_ms <= 0) return use;
  use.wait_share = wait_ms / (run_ms + wait_ms);
  const bool is_one_run = std::ranges::all_of(
      trace.processes, [](const Process& process) { return process.clock == 0; });
  if (const auto cpus = usable_cpus(trace.facts); cpus > 0 && is_one_run && !trace.facts.paused)
    use.busy_share = std::min(run_ms / seen_ms / *cpus, 1.0);
  return use;
}

std::vector<CoresInUse> cores_in_use(const Activity& activity, const Selection::TimeRange& span,
                                     size_t parts) {
  constexpr int64_t kLongestTickNs = 100'000'000;
  std::vector<CoresInUse> cores(parts);
  const auto count = static_cast<double>(parts);
  const auto place_of = [&](int64_t ns) {
    return std::clamp(count * to_ms(ns - span.start_ns) / to_ms(span.end_ns - span.start_ns), 0.0,
                      count);
  };
  if (span.end_ns <= span.start_ns) return cores;
  for (const Tick& tick : during(activity.ticks, {span.start_ns, span.end_ns + kLongestTickNs})) {
    if (tick.state == ThreadState::Blocked) continue;
    const double from = place_of(tick.time_ns - tick.weight_ns), to = place_of(tick.time_ns);
    for (auto part = static_cast<size_t>(from); static_cast<double>(part) < to; ++part) {
      const auto start = static_cast<double>(part);
      (tick.state == ThreadState::Spinning ? cores[part].spinning : cores[part].working) +=
          std::min(to, start + 1) - std::max(from, start);
    }
  }
  return cores;
}

}  // namespace opscope
