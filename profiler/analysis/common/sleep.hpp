#pragma once

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

/// Without requests: the time of a mean steady step in which no op runs, and no thread that could
/// start one does. It is estimated from ticks, so a small share reads as 0.
double asleep_ms_per_step(const Profile& profile, double between_ops_ms);

}  // namespace opscope
