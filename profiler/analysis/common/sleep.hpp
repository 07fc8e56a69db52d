#pragma once

#include "profiler/analysis/common/step_coverage.hpp"
#include "profiler/analysis/common/thread_use.hpp"

namespace opscope {

/// Without requests: the time of a mean steady step in which no op runs, and no thread that could
/// start one does. It is estimated from ticks, so a small share reads as 0.
/// `use` is that of the steady steps.
double asleep_ms_per_step(const Profile& profile, const StepCoverage& coverage,
                          const ThreadUse& use);

}  // namespace opscope
