#include "profiler/analysis/report/run_totals.hpp"

#include <algorithm>

#include "profiler/analysis/common/resource_use.hpp"

namespace opscope {
namespace {

int64_t selected_step_count(const Steps& steps, const Selection& selection) {
  std::vector<int64_t> per_lane(steps.lanes() + size_t{1}, 0);
  for (const Step& step : steps.all()) per_lane[step.lane] += selection.holds(step) ? 1 : 0;
  return std::ranges::max(per_lane);
}

}  // namespace

RunTotals run_totals(const Profile& profile, const Selection& selection, const Overview& spent) {
  const Trace& trace = profile.trace;
  const PrimitiveCosts& costs = spent.primitives;
  RunTotals totals{.wall_ms = spent.wall_ms, .outside_onednn_ms = spent.outside_ms};
  // These have no times, so they cannot be selected from.
  const UntimedExecutions untimed = selection.is_whole() ? trace.untimed : UntimedExecutions();
  if (selection.is_whole() && trace.ukernels) {
    totals.ukernel_calls = trace.ukernels->calls;
    totals.ukernel_ms = trace.ukernels->total_ms;
  }
  if (trace.has_compute || untimed.calls > 0) totals.exec_calls = costs.exec_calls + untimed.calls;
  if (trace.has_reorders || untimed.calls > 0)
    totals.reorder_calls = costs.reorder_calls + untimed.reorder_calls;
  if (trace.has_compute) totals.exec_ms = costs.exec_ms.value();
  if (trace.has_reorders) totals.reorder_ms = costs.reorder_ms.value();
  if (trace.has_creations) {
    totals.create_calls = costs.create_calls;
    totals.create_ms = costs.create_ms.value();
  }
  if (costs.knows_cache(trace)) {
    totals.cache_hits = costs.hits;
    totals.cache_misses = costs.misses;
  }
  if (profile.steps.count() > 0) totals.steps = selected_step_count(profile.steps, selection);
  totals.page_faults_per_step = steady_resource_use(profile).page_faults;
  return totals;
}

}  // namespace opscope
