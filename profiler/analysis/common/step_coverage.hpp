#pragma once

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

/// What a mean steady step's wall time goes to. Ops that overlap count once.
struct StepCoverage {
  double in_ops_ms = 0;  ///< and in primitives outside ops
  double input_wait_ms = 0;
  /// Gaps too short to be anything but the framework's way from one op to the next.
  double between_ops_ms = 0;
  double between_eager_ops_ms = 0;  ///< those of them that no compiler or graph scheduled
  double unexplained_ms = 0;
  double ops = 0;

  double all_ms() const { return in_ops_ms + input_wait_ms + between_ops_ms + unexplained_ms; }
};

/// Needs ops, a clock and steady steps.
std::optional<StepCoverage> step_coverage(const Profile& profile);

}  // namespace opscope
