#pragma once

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

/// The steady step whose primitives take the median time; or the whole trace, if it has no steps.
struct TypicalStep {
  std::vector<uint32_t> executions;
  std::vector<double> execution_ms;  ///< for each of those, over all steps that run the same ones
  double whole_ms = 0;               ///< with the time outside oneDNN
  double reorder_overhead_ms = 0;    ///< of one reorder: making it, calling it and logging it
};

/// Throws if no primitive ran, or none took any time.
TypicalStep typical_step(const Profile& profile);

}  // namespace opscope
