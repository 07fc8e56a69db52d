#include "profiler/analysis/common/op_ticks.hpp"

#include <algorithm>
#include <cmath>

#include "traces/frameworks/thread_pools.hpp"

namespace opscope {

void TickSums::add(const TickSums& other) {
  ops_ms += other.ops_ms;
  working_ms += other.working_ms;
  callers_ms += other.callers_ms;
  denormal_ms += other.denormal_ms;
}

std::optional<double> TickSums::cores_used(double tick_ms) const {
  constexpr double kFewestTicks = 10, kDeviations = 3;
  if (tick_ms <= 0 || ops_ms < kFewestTicks * tick_ms) return std::nullopt;
  // Chance decides how many ticks fall in short ops, but does so for all threads alike. So the
  // callers' ticks are the better measure of the time, unless the callers were often off the CPU.
  const bool callers_ran =
      callers_ms > 0 && std::abs(callers_ms - ops_ms) <= kDeviations * std::sqrt(ops_ms * tick_ms);
  return working_ms / (callers_ran ? callers_ms : ops_ms);
}

OpTicks::OpTicks(const Profile& profile)
    : trace_(&profile.trace),
      is_in_op_(trace_->activity.ticks.size()),
      is_sampled_(trace_->processes.size()) {
  const Events& events = trace_->events;
  const std::vector<Tick>& ticks = trace_->activity.ticks;
  std::vector<std::vector<uint32_t>> running(trace_->processes.size());
  std::vector<uint32_t> served;
  uint32_t next = 0;
  double count = 0;
  for (size_t i = 0; i < ticks.size(); ++i) {
    const Tick& tick = ticks[i];
    for (; next < events.size() && events.start_ns[next] <= tick.time_ns; ++next) {
      if (profile.nesting.is_unit(next) && events.end_ns(next) > tick.time_ns)
        running[trace_->process_of(next)].push_back(next);
    }
    const Pool& pool = trace_->activity.pools[tick.pool];
    std::erase_if(running[pool.process],
                  [&](uint32_t unit) { return events.end_ns(unit) <= tick.time_ns; });
    const std::vector<uint32_t>& units = running[pool.process];
    const auto own =
        std::ranges::find(units, tick.thread, [&](uint32_t unit) { return events.thread[unit]; });
    const auto is_op = [&](uint32_t unit) { return !is_primitive(events.kind[unit]); };
    const bool has_ops = std::ranges::any_of(units, is_op);
    // A pool's thread that calls oneDNN outside any op does so for another thread's op.
    const bool is_caller =
        own != units.end() && (is_op(*own) || !has_ops || !is_compute_pool(pool.kind));
    served.clear();
    if (!is_caller && pool.kind != PoolKind::Main && pool.kind != PoolKind::Python &&
        (pool.kind != PoolKind::Other || tick.thread == kNone)) {
      // A worker does not say whose op it is on, so it is shared among those that are running.
      std::ranges::copy_if(units, std::back_inserter(served),
                           [&](uint32_t unit) { return is_op(unit) || !has_ops; });
    }
    is_in_op_[i] = is_caller || !served.empty();
    if (tick.state == ThreadState::Blocked) continue;
    is_sampled_[pool.process] = true;
    tick_ms_ += (to_ms(tick.weight_ns) - tick_ms_) / ++count;
    const auto charge = [&](uint32_t unit, double ms, bool is_its_own) {
      const double working_ms = tick.state == ThreadState::Working ? ms : 0;
      sums_[unit].add({0, working_ms, is_its_own ? ms : 0, tick.met_denormals ? working_ms : 0});
    };
    if (own != units.end()) charge(*own, to_ms(tick.weight_ns), true);
    for (const uint32_t unit : served)
      charge(unit, to_ms(tick.weight_ns) / static_cast<double>(served.size()), false);
  }
  forget_processes_that_lost_ticks();
}

/// Threads that are too short for a tick, or whose ticks were stopped, would read as idle cores.
void OpTicks::forget_processes_that_lost_ticks() {
  constexpr double kLeastShare = 0.6;
  const Activity& activity = trace_->activity;
  if (trace_->facts.paused) return;
  std::vector<int64_t> ticked_ns(is_sampled_.size()), run_ns(is_sampled_.size()),
      first_ns(is_sampled_.size(), INT64_MAX);
  for (const Tick& tick : activity.ticks) {
    if (tick.state == ThreadState::Blocked) continue;
    const uint32_t process = activity.pools[tick.pool].process;
    ticked_ns[process] += tick.weight_ns;
    first_ns[process] = std::min(first_ns[process], tick.time_ns);
  }
  for (const PoolLoad& load : activity.loads) {
    const uint32_t process = activity.pools[load.pool].process;
    if (load.start_ns >= first_ns[process]) run_ns[process] += load.run_ns;
  }
  for (size_t process = 0; process < is_sampled_.size(); ++process) {
    if (static_cast<double>(ticked_ns[process]) <
        kLeastShare * static_cast<double>(run_ns[process]))
      is_sampled_[process] = false;
  }
}

TickSums OpTicks::of(uint32_t unit) const {
  if (!is_sampled_[trace_->process_of(unit)]) return {};
  const auto found = sums_.find(unit);
  TickSums sums = found != sums_.end() ? found->second : TickSums();
  sums.ops_ms = trace_->events.duration_ms[unit];
  return sums;
}

}  // namespace opscope
