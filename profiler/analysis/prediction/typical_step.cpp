#include "profiler/analysis/prediction/typical_step.hpp"

#include <algorithm>

#include "profiler/analysis/common/costs.hpp"
#include "traces/support/error.hpp"
#include "traces/support/statistics.hpp"

namespace opscope {
namespace {

using Executions = std::vector<uint32_t>;

/// The executions of each steady step, or of the whole trace as one.
std::vector<Executions> executions_by_step(const Profile& profile) {
  constexpr size_t kMostExecutions = 5000;
  const Steps& steps = profile.steps;
  const bool has_steps = steps.steady_count() > 0;
  std::vector<Executions> all(std::max<size_t>(steps.all().size(), 1));
  for (uint32_t event = 0; event < profile.trace.events.size(); ++event) {
    if (profile.trace.events.kind[event] != EventKind::Execution) continue;
    if (has_steps && !steps.is_steady(event)) continue;
    Executions& step =
        all[has_steps ? static_cast<size_t>(steps.of(event) - steps.all().data()) : 0];
    if (step.size() < kMostExecutions) step.push_back(event);
  }
  std::erase(all, Executions());
  if (all.empty())
    throw Error("no oneDNN primitive ran in the steady steps, so there is nothing to replay");
  return all;
}

double time_in_primitives(const Trace& trace, const Executions& step) {
  double ms = 0;
  for (const uint32_t event : step) ms += trace.events.duration_ms[event];
  return ms;
}

Executions median_step(const Trace& trace, const std::vector<Executions>& steps) {
  std::vector<std::pair<double, size_t>> ranked;
  for (size_t i = 0; i < steps.size(); ++i)
    ranked.emplace_back(time_in_primitives(trace, steps[i]), i);
  std::ranges::sort(ranked);
  return steps[ranked[ranked.size() / 2].second];
}

/// Each execution's median time, over the steps that run the same primitives as `model`.
std::vector<double> median_times(const Trace& trace, const Executions& model,
                                 std::vector<Executions> steps) {
  const auto primitive = [&](uint32_t event) { return trace.events.subject[event]; };
  std::erase_if(steps, [&](const Executions& step) {
    return !std::ranges::equal(step, model, {}, primitive, primitive);
  });
  std::vector<double> medians;
  for (size_t i = 0; i < model.size(); ++i) {
    std::vector<double> times;
    for (const Executions& step : steps) times.push_back(trace.events.duration_ms[step[i]]);
    medians.push_back(*median(times));
  }
  return medians;
}

/// The gap on one side of a reorder may hold other ops, so the shorter one counts.
double overhead_of_a_reorder(const Trace& trace, const Executions& step) {
  std::vector<double> gaps;
  const auto gap_before = [&](size_t i) {
    return to_ms(trace.events.start_ns[step[i]] - trace.events.end_ns(step[i - 1]));
  };
  for (size_t i = 1; trace.has_clock && i + 1 < step.size(); ++i) {
    if (trace.descriptor(step[i]).is_reorder)
      gaps.push_back(std::max(std::min(gap_before(i), gap_before(i + 1)), 0.0));
  }
  return median(gaps).value_or(0);
}

double whole_step_ms(const Profile& profile) {
  const Steps& steps = profile.steps;
  if (steps.steady_count() == 0) return overview(profile, {}).busy_ms;
  return steps.steady_wall_ms().value_or(steps.steady_busy_ms().value_or(0));
}

}  // namespace

TypicalStep typical_step(const Profile& profile) {
  const Trace& trace = profile.trace;
  const std::vector<Executions> steps = executions_by_step(profile);
  TypicalStep step{median_step(trace, steps)};
  step.execution_ms = median_times(trace, step.executions, steps);
  step.whole_ms = whole_step_ms(profile);
  step.reorder_overhead_ms = overhead_of_a_reorder(trace, step.executions);
  if (step.whole_ms <= 0)
    throw Error("the trace's times are all 0, so there is nothing to predict");

  const auto scale_times = [&](double factor) {
    for (double& ms : step.execution_ms) ms *= factor;
  };
  // Some call is held up in most steps, so the medians add up to less than the median step.
  const double primitives_ms = time_in_primitives(trace, step.executions);
  if (const double sum = sum_of(step.execution_ms); sum > 0) scale_times(primitives_ms / sum);
  // Primitives on several threads at once can add up to more than the step.
  if (primitives_ms > step.whole_ms) scale_times(step.whole_ms / primitives_ms);
  return step;
}

}  // namespace opscope
