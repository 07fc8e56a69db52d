#include "traces/steps/workers.hpp"

#include <algorithm>

namespace opscope {

void share_steps_with_workers(const Trace& trace, const Nesting& nesting,
                              const std::vector<Lane>& lanes, std::vector<Step>& steps,
                              std::vector<uint32_t>& step_of_event) {
  const Events& events = trace.events;
  if (!trace.has_clock || lanes.front().events.size() == events.size()) return;
  std::vector<bool> is_in_lane(events.size());
  for (const Lane& lane : lanes) {
    for (const uint32_t event : lane.events) is_in_lane[event] = true;
  }

  struct Schedule {
    std::vector<uint32_t> steps;  ///< in order of start
    int64_t end_ns = 0;
  };
  std::vector<Schedule> of_process(trace.processes.size());
  Schedule of_all;
  for (uint32_t i = 0; i < steps.size(); ++i) of_all.steps.push_back(i);
  const auto start_of = [&](uint32_t step) { return steps[step].start_ns; };
  std::ranges::stable_sort(of_all.steps, {}, start_of);
  for (const uint32_t step : of_all.steps) {
    Schedule& own = of_process[trace.process_of(lanes[steps[step].lane].events.front())];
    own.steps.push_back(step);
    own.end_ns = std::max(own.end_ns, steps[step].end_ns);
    of_all.end_ns = std::max(of_all.end_ns, own.end_ns);
  }

  for (uint32_t event = 0; event < events.size(); ++event) {
    if (is_in_lane[event]) continue;
    if (const uint32_t op = nesting.op(event); op != kNone && op != event) continue;
    const Schedule& own = of_process[trace.process_of(event)];
    const Schedule& schedule = own.steps.empty() ? of_all : own;
    const int64_t start_ns = events.start_ns[event];
    const auto next = std::ranges::upper_bound(schedule.steps, start_ns, {}, start_of);
    if (next == schedule.steps.begin() || start_ns >= schedule.end_ns) continue;
    const uint32_t step = *std::prev(next);
    step_of_event[event] = step;
    // Another process's work is done beside the step, and is no part of its length.
    if (!own.steps.empty() && nesting.is_unit(event))
      steps[step].busy_ms += events.duration_ms[event];
  }
}

}  // namespace opscope
