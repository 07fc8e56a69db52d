#include "profiler/analysis/common/costs.hpp"

#include <algorithm>

namespace opscope {
namespace {

/// One lane's or process's time, with overlapping primitives counted once.
struct Extent {
  int64_t first_ns = INT64_MAX, last_ns = 0;
  int64_t covered_ns = 0, covered_until_ns = 0;
  int64_t in_steps_ns = 0;  ///< summed, even where steps overlap
  int64_t in_any_step_ns = 0, in_steps_until_ns = 0;
  bool uses_onednn = false;
};

}  // namespace

void PrimitiveCosts::add(const PrimitiveCosts& other) {
  exec_calls += other.exec_calls;
  reorder_calls += other.reorder_calls;
  create_calls += other.create_calls;
  hits += other.hits;
  misses += other.misses;
  exec_ms += other.exec_ms.value();
  reorder_ms += other.reorder_ms.value();
  create_ms += other.create_ms.value();
}

void RowCosts::add(const RowCosts& other) {
  call_ms.insert(call_ms.end(), other.call_ms.begin(), other.call_ms.end());
  total_ms += other.total_ms.value();
  primitives.add(other.primitives);
  has_helpers |= other.has_helpers;
  ticks.add(other.ticks);
  add_known(flops, other.flops);
  add_known(bytes, other.bytes);
  add_known(roofline_ms, other.roofline_ms);
  add_known(page_faults, other.page_faults);
  add_known(allocated_bytes, other.allocated_bytes);
}

void RowCosts::add_usage(const Usage* usage) {
  using Count = std::optional<double>;
  add_known(page_faults, usage != nullptr ? Count(usage->page_faults) : Count());
  add_known(allocated_bytes, usage != nullptr ? Count(usage->allocated_bytes) : Count());
}

Totals RowCosts::totals(const Trace& trace, const std::string& name) {
  Totals row{.name = name,
             .total_ms = total_ms.value(),
             .calls = std::ssize(call_ms),
             .p50_ms = quantile(call_ms, 0.5),
             .p99_ms = quantile(call_ms, 0.99)};
  if (!call_ms.empty()) {
    Sum in_calls_ms;
    double least = call_ms[0], most = least;
    for (const double ms : call_ms) {
      in_calls_ms += ms;
      least = std::min(least, ms);
      most = std::max(most, ms);
    }
    row.min_ms = least;
    row.max_ms = most;
    row.ave_ms = in_calls_ms.value() / static_cast<double>(call_ms.size());
  }
  if (call_ms.empty() && !trace.has_compute && trace.has_creations) row.calls.reset();
  if (trace.has_compute && !has_helpers) row.onednn_ms = primitives.exec_ms.value();
  if (trace.has_reorders) row.reorder_ms = primitives.reorder_ms.value();
  if (trace.has_creations) row.create_ms = primitives.create_ms.value();
  if (primitives.knows_cache(trace)) {
    row.cache_hits = primitives.hits;
    row.cache_misses = primitives.misses;
  }
  return row;
}

Overview overview(const Profile& profile, const Selection& selection) {
  const Trace& trace = profile.trace;
  const bool by_steps = (selection.steady_only || selection.steps) && !selection.time;
  std::vector<Extent> extents(by_steps ? profile.steps.lanes() : trace.processes.size());

  // A server's steps overlap, and one step's primitives do not cover another's time.
  std::vector<int64_t> step_covered_until_ns(by_steps ? profile.steps.all().size() : 0);

  PrimitiveCosts primitives;
  Sum busy_ms;
  double paused_ms = 0;
  const Events& events = trace.events;
  const bool is_whole = selection.is_whole();
  for (uint32_t event = 0, count = events.size(); event < count; ++event) {
    const EventKind kind = events.kind[event];
    const bool is_pause = kind == EventKind::Range && trace.label(event).name == kPausedRange;
    if (!is_whole && ((!is_work(kind) && !is_pause) || !selection.holds(profile, event))) continue;
    const double ms = events.duration_ms[event];
    if (is_pause) paused_ms += ms;
    if (is_primitive(kind)) primitives.add(trace, event);
    if (profile.nesting.is_unit(event)) busy_ms += ms;
    if (!trace.has_clock) continue;
    Extent& extent = extents[extents.size() == 1 ? 0
                             : by_steps          ? profile.steps.of(event)->lane
                                                 : trace.process_of(event)];
    const int64_t start_ns = events.start_ns[event];
    const int64_t end_ns = start_ns + to_ns(ms);
    extent.first_ns = std::min(extent.first_ns, start_ns);
    extent.last_ns = std::max(extent.last_ns, end_ns);
    if (!is_primitive(kind) && !is_pause) continue;
    extent.uses_onednn |= !is_pause;
    int64_t& until_ns = by_steps ? step_covered_until_ns[static_cast<size_t>(
                                       profile.steps.of(event) - profile.steps.all().data())]
                                 : extent.covered_until_ns;
    extent.covered_ns += std::max<int64_t>(end_ns - std::max(start_ns, until_ns), 0);
    until_ns = std::max(until_ns, end_ns);
  }
  Overview result{.primitives = primitives, .busy_ms = busy_ms.value(), .paused_ms = paused_ms};
  // The time between a set's events is that of other events.
  if (!trace.has_clock || selection.only) return result;

  for (const Step& step : profile.steps.all()) {
    if (!by_steps || !selection.holds(step)) continue;
    Extent& lane = extents[step.lane];
    lane.in_steps_ns += step.end_ns - step.start_ns;
    lane.in_any_step_ns +=
        std::max<int64_t>(step.end_ns - std::max(step.start_ns, lane.in_steps_until_ns), 0);
    lane.in_steps_until_ns = std::max(lane.in_steps_until_ns, step.end_ns);
  }
  Extent all;
  double outside_ms = 0;
  for (const Extent& extent : extents) {
    all.first_ns = std::min(all.first_ns, extent.first_ns);
    all.last_ns = std::max(all.last_ns, extent.last_ns);
    all.in_any_step_ns = std::max(all.in_any_step_ns, extent.in_any_step_ns);
    // A data loader's workers are outside oneDNN all the time, and that says nothing of the model.
    if (!extent.uses_onednn && result.primitives.exec_calls > 0) continue;
    const int64_t length_ns = by_steps ? extent.in_steps_ns : extent.last_ns - extent.first_ns;
    outside_ms += to_ms(std::max(length_ns, extent.covered_ns) - extent.covered_ns);
  }
  result.wall_ms =
      to_ms(by_steps ? all.in_any_step_ns : std::max<int64_t>(all.last_ns - all.first_ns, 0));
  if (trace.has_compute) result.outside_ms = outside_ms;
  return result;
}

}  // namespace opscope
