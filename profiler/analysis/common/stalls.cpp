#include "profiler/analysis/common/stalls.hpp"

#include <algorithm>

namespace opscope {

Stalls::Stalls(const Profile& profile) : trace_(&profile.trace) {
  constexpr uint32_t kFewestSteps = 4;
  const uint32_t steps = profile.steps.steady_count();
  if (steps < kFewestSteps) return;
  // What happens in more than a tenth of the steps is part of the program.
  const size_t kept = std::max(steps / 10, 1U) + size_t{1};
  struct Longest {
    std::vector<double> heap_ms;  ///< the shortest of them is on top
    uint32_t seen = 0;
  };
  std::vector<Longest> by_kind(3 * trace_->descriptors.size() + trace_->labels.size());
  for (uint32_t event = 0; event < trace_->events.size(); ++event) {
    if (!profile.steps.is_steady(event)) continue;
    auto& [heap_ms, seen] = by_kind[kind_of(event)];
    ++seen;
    const double ms = trace_->events.duration_ms[event];
    if (heap_ms.size() == kept) {
      if (ms <= heap_ms.front()) continue;
      std::ranges::pop_heap(heap_ms, std::greater());
      heap_ms.pop_back();
    }
    heap_ms.push_back(ms);
    std::ranges::push_heap(heap_ms, std::greater());
  }
  for (const auto& [heap_ms, seen] : by_kind)
    longest_usual_ms_.push_back(seen >= 2 * kept ? heap_ms.front() : 0);
}

size_t Stalls::kind_of(uint32_t event) const {
  const Events& events = trace_->events;
  const size_t subject = events.subject[event];
  if (!is_primitive(events.kind[event])) return 3 * trace_->descriptors.size() + subject;
  if (events.kind[event] == EventKind::Execution) return 3 * subject;
  return 3 * subject + (is_hit(events.cache[event]) ? 1 : 2);
}

double Stalls::usual_ms(uint32_t event) const {
  constexpr double kStallFactor = 3;
  const double ms = trace_->events.duration_ms[event];
  const double usual = longest_usual_ms_.empty() ? 0 : longest_usual_ms_[kind_of(event)];
  return usual > 0 && ms > kStallFactor * usual ? usual : ms;
}

}  // namespace opscope
