#include "profiler/analysis/common/functions.hpp"

#include <fmt/core.h>

#include "profiler/analysis/common/op_ticks.hpp"
#include "profiler/analysis/common/thread_use.hpp"

namespace opscope {
namespace {

/// The selected steps, joined where they overlap; by start.
std::map<int64_t, int64_t> selected_times(const Profile& profile, const Selection& selection) {
  if (!selection.steady_only && !selection.steps) {
    const auto span = span_of(profile, selection);
    return {{span.start_ns, span.end_ns}};
  }
  std::map<int64_t, int64_t> times;
  for (const Step& step : profile.steps.all()) {
    if (selection.holds(step)) times[step.start_ns] = step.end_ns;
  }
  int64_t latest_ns = 0;
  for (auto& [start_ns, end_ns] : times) latest_ns = end_ns = std::max(end_ns, latest_ns);
  return times;
}

}  // namespace

std::vector<const Tick*> ticks_outside_ops(const Profile& profile, const Selection& selection) {
  const Activity& activity = profile.trace.activity;
  if (activity.frames.empty() || selection.only) return {};
  const OpTicks in_ops(profile);
  const auto times = selected_times(profile, selection);
  std::vector<const Tick*> ticks;
  for (size_t i = 0; i < activity.ticks.size(); ++i) {
    const Tick& tick = activity.ticks[i];
    const auto later = times.upper_bound(tick.time_ns);
    if (tick.frame == kNone || in_ops.is_in_op(i) || later == times.begin() ||
        std::prev(later)->second < tick.time_ns)
      continue;
    const bool is_caller = tick.thread != kNone || profile.trace.threads.empty();
    if (tick.state == ThreadState::Working || (tick.state == ThreadState::Blocked && is_caller))
      ticks.push_back(&tick);
  }
  return ticks;
}

std::vector<FunctionTime> time_by_function(const Profile& profile, const Selection& selection) {
  const std::vector<StackFrame>& frames = profile.trace.activity.frames;
  std::map<std::pair<std::string_view, bool>, FunctionTime> by_name;
  for (const Tick* tick : ticks_outside_ops(profile, selection)) {
    uint32_t frame = tick->frame;
    while (frame != kNone && !frames[frame].is_python) frame = frames[frame].caller;
    FunctionTime& time = by_name[{frames[frame != kNone ? frame : tick->frame].function,
                                  tick->state == ThreadState::Blocked}];
    time.ms += to_ms(tick->weight_ns);
  }
  std::vector<FunctionTime> times;
  for (const auto& [key, time] : by_name)
    times.emplace_back(time).name =
        key.second ? fmt::format("{}, {}", key.first, kWaiting) : std::string(key.first);
  std::ranges::stable_sort(times, std::greater(), &FunctionTime::ms);
  return times;
}

}  // namespace opscope
