#include "profiler/analysis/common/sleep.hpp"

#include <algorithm>

#include "profiler/analysis/common/op_ticks.hpp"
#include "traces/frameworks/thread_pools.hpp"

namespace opscope {

double asleep_ms_per_step(const Profile& profile, const StepCoverage& coverage,
                          const ThreadUse& use) {
  constexpr double kLeastShare = 0.2;
  const Steps& steps = profile.steps;
  const Activity& activity = profile.trace.activity;
  if (!use.wait_share || !use.spin_share || steps.lanes() != 1 || steps.are_bare_calls()) return 0;
  double awake_ms = 0, most_ms = 0;
  for (const PoolUse& own : use.pools) {
    // What the scheduler counted and no tick saw may lie between the ops too.
    if (!is_compute_pool(own.pool->kind))
      awake_ms += own.wait_ms + std::max(own.run_ms - own.working_ms - own.spinning_ms, 0.0);
    if (own.pool->kind == PoolKind::Main)
      most_ms = std::max(most_ms, use.wall_ms - own.run_ms - own.wait_ms);
  }
  const OpTicks ticks(profile);
  for (const Tick& tick : during(activity.ticks, span_of(profile, {.steady_only = true}))) {
    if (tick.state == ThreadState::Working && !is_compute_pool(activity.pools[tick.pool].kind) &&
        !ticks.is_in_op(static_cast<size_t>(&tick - activity.ticks.data())))
      awake_ms += to_ms(tick.weight_ns);
  }
  const double between_ops_ms = coverage.between_ops_ms + coverage.unexplained_ms;
  const double ms =
      std::min(between_ops_ms - awake_ms / steps.steady_count(), most_ms / steps.steady_count());
  return ms > kLeastShare * steps.mean_steady_ms() ? std::min(ms, coverage.unexplained_ms) : 0;
}

}  // namespace opscope
