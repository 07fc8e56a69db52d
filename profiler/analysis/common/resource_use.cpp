#include "profiler/analysis/common/resource_use.hpp"

#include <algorithm>

namespace opscope {
namespace {

/// Samples fall anywhere in a step, and over fewer steps than this that would show.
constexpr double kFewestSampledSteps = 4;

/// One process's steady steps, and its first and last samples among them.
struct SteadyWindow {
  int64_t start_ns = INT64_MAX, end_ns = 0;
  double steps = 0;
  const Sample *first = nullptr, *last = nullptr;
};

std::vector<SteadyWindow> steady_windows(const Profile& profile) {
  const Trace& trace = profile.trace;
  std::vector<SteadyWindow> windows(trace.processes.size());
  std::vector<bool> is_counted(profile.steps.all().size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const Step* step = profile.steps.of(event);
    if (step == nullptr || !step->steady) continue;
    const auto index = static_cast<size_t>(step - profile.steps.all().data());
    // A worker's events can belong to its parent's step, which opens with the parent's own.
    if (is_counted[index]) continue;
    is_counted[index] = true;
    SteadyWindow& window = windows[trace.process_of(event)];
    window.start_ns = std::min(window.start_ns, step->start_ns);
    window.end_ns = std::max(window.end_ns, step->end_ns);
    ++window.steps;
  }
  for (const Sample& sample : trace.samples) {
    SteadyWindow& window = windows[sample.process];
    if (sample.time_ns < window.start_ns || sample.time_ns > window.end_ns) continue;
    if (window.first == nullptr) window.first = &sample;
    window.last = &sample;
  }
  return windows;
}

ResourceUse sampled_use(const Profile& profile) {
  double steps = 0, faults = 0, system_ms = 0, throttled_ms = 0;
  for (const SteadyWindow& window : steady_windows(profile)) {
    if (window.first == window.last || window.end_ns == window.start_ns) continue;
    const Sample &first = *window.first, &last = *window.last;
    steps +=
        window.steps * to_ms(last.time_ns - first.time_ns) / to_ms(window.end_ns - window.start_ns);
    faults += static_cast<double>(last.page_faults - first.page_faults);
    system_ms += to_ms(last.system_ns - first.system_ns);
    throttled_ms += to_ms(last.throttled_ns - first.throttled_ns);
  }
  if (steps < kFewestSampledSteps) return {};
  return {faults / steps, system_ms / steps, throttled_ms / steps};
}

/// A step counts its whole process's faults, so steps that run side by side would count them twice.
std::optional<double> counted_faults(const Profile& profile) {
  const Trace& trace = profile.trace;
  if (profile.steps.lanes() != 1) return std::nullopt;
  double faults = 0;
  uint32_t steps = 0;
  for (uint32_t event = 0; event < trace.events.usage.size(); ++event) {
    const Usage* usage = trace.usage(event);
    if (usage == nullptr || !marks_step(trace.events.kind[event]) ||
        !profile.steps.is_steady(event) ||
        profile.steps.of(event)->start_ns != trace.events.start_ns[event])
      continue;
    faults += static_cast<double>(usage->page_faults);
    ++steps;
  }
  return steps == profile.steps.steady_count() ? std::optional(faults / steps) : std::nullopt;
}

}  // namespace

bool measured_memory(const Trace& trace) {
  for (uint32_t event = 0; event < trace.events.usage.size(); ++event) {
    if (trace.usage(event) != nullptr && is_work(trace.events.kind[event])) return true;
  }
  return false;
}

ResourceUse steady_resource_use(const Profile& profile) {
  if (profile.steps.steady_count() == 0) return {};
  ResourceUse use = profile.trace.samples.empty() ? ResourceUse() : sampled_use(profile);
  if (const auto faults = counted_faults(profile)) use.page_faults = faults;
  return use;
}

}  // namespace opscope
