#include "profiler/analysis/comparison/gate.hpp"

#include <algorithm>

namespace opscope::comparison {
namespace {

GateResult check_slowdown(const Judgement& times, GateResult::Measure measure, double limit) {
  using enum GateResult::Outcome;
  if (!times.test) return {TooFewRuns, measure};
  GateResult result{TooNoisy, measure, 1 / times.speedup().value_or(1) - 1,
                    1 / times.test->high - 1, 1 / times.test->low - 1};
  if (result.most <= limit) result.outcome = Passed;
  if (times.verdict == Verdict::Slower && result.slowdown > limit) result.outcome = Failed;
  result.is_settled = result.most <= limit || result.least > limit;
  return result;
}

}  // namespace

GateResult check_wall_time(const Comparison& comparison, double limit) {
  using enum GateResult::Measure;
  if (comparison.wall) return check_slowdown(*comparison.wall, StepWallTime, limit);
  if (comparison.run_wall) return check_slowdown(*comparison.run_wall, RunWallTime, limit);
  return {.is_settled = true};  // a table of totals has no clock
}

GateResult apply_gate(const Comparison& comparison, double limit, bool is_filtered) {
  const GateResult total = check_slowdown(comparison.total, GateResult::Measure::Total, limit);
  if (is_filtered) return total;
  std::vector results{total, check_wall_time(comparison, limit)};
  if (comparison.request)
    results.push_back(check_slowdown(*comparison.request, GateResult::Measure::Request, limit));
  return std::ranges::max(results, {}, [](const GateResult& result) {
    return std::pair(result.outcome, result.is_settled);
  });
}

}  // namespace opscope::comparison
