#include "traces/steps/lane.hpp"

#include <algorithm>
#include <numeric>

#include "traces/support/memory.hpp"
#include "traces/support/text.hpp"

namespace opscope {

void require_memory_for_steps(size_t count) {
  constexpr double kBytesWithAnalysis = 96;
  require_memory(kBytesWithAnalysis * static_cast<double>(count),
                 "a trace of " + counted(count, "step"));
}

std::vector<Lane> lanes_by_process(const Trace& trace) {
  std::vector<Lane> lanes(trace.processes.size());
  if (lanes.size() == 1) {
    reserve_large(lanes[0].events, trace.events.size());
    lanes[0].events.resize(trace.events.size());
    std::iota(lanes[0].events.begin(), lanes[0].events.end(), 0U);
    return lanes;
  }
  for (uint32_t i = 0; i < trace.events.size(); ++i) lanes[trace.process_of(i)].events.push_back(i);
  return lanes;
}

std::vector<Lane> lanes_by_thread(const Trace& trace, const Lane& process) {
  std::vector<uint32_t> lane_of_thread(trace.threads.size(), kNone);
  std::vector<size_t> sizes;
  for (const uint32_t event : process.events) {
    uint32_t& lane = lane_of_thread[trace.events.thread[event]];
    if (lane == kNone) {
      lane = static_cast<uint32_t>(sizes.size());
      sizes.push_back(0);
    }
    ++sizes[lane];
  }
  std::vector<Lane> lanes(sizes.size());
  for (size_t i = 0; i < lanes.size(); ++i) reserve_large(lanes[i].events, sizes[i]);
  for (const uint32_t event : process.events)
    lanes[lane_of_thread[trace.events.thread[event]]].events.push_back(event);
  return lanes;
}

bool runs_side_by_side(const Trace& trace, const Lane& process,
                       const std::function<bool(uint32_t event)>& is_chosen) {
  const Events& events = trace.events;
  size_t chosen = 0;
  size_t overlapping = 0;
  uint32_t ends_last = kNone;
  for (const uint32_t event : process.events) {
    if (!is_chosen(event)) continue;
    ++chosen;
    if (ends_last != kNone && events.thread[event] != events.thread[ends_last] &&
        events.start_ns[event] < events.end_ns(ends_last)) {
      ++overlapping;
    }
    if (ends_last == kNone || events.end_ns(event) > events.end_ns(ends_last)) ends_last = event;
  }
  return 20 * overlapping > chosen;
}

int64_t last_end_ns(const Trace& trace, const Lane& lane, size_t first, size_t end) {
  int64_t last = trace.events.start_ns[lane.events[first]];
  for (size_t i = first; i < end; ++i) {
    const uint32_t event = lane.events[i];
    if (is_work(trace.events.kind[event])) last = std::max(last, trace.events.end_ns(event));
  }
  return last;
}

}  // namespace opscope
