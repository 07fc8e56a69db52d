#pragma once

// Whether a comparison rules out a slowdown, for --fail-if-slower.

#include "profiler/analysis/comparison/compare.hpp"

namespace opscope::comparison {

struct GateResult {
  enum class Outcome : uint8_t { Passed, TooFewRuns, TooNoisy, Failed };
  enum class Measure : uint8_t { Total, StepWallTime, RunWallTime, Request };
  Outcome outcome = Outcome::Passed;
  Measure measure = Measure::Total;  ///< that decided it
  /// As shares of the time before: the estimate, and the ends of its interval.
  double slowdown = 0, least = 0, most = 0;
  /// The interval lies wholly on one side of the limit, so more runs would not change the outcome.
  bool is_settled = false;
};

GateResult check_wall_time(const Comparison& comparison, double limit);
/// The worst of the total, the wall time and the request. A filter asks about some rows, and the
/// clock cannot be filtered, so then only the total counts.
GateResult apply_gate(const Comparison& comparison, double limit, bool is_filtered);

}  // namespace opscope::comparison
