#pragma once

#include "profiler/analysis/common/profile.hpp"
#include "profiler/remedies/automatic.hpp"

namespace opscope::launch {

/// What to try on a run, best first: the remedies of its findings by their predicted gain, and then
/// those that only timing can judge. `plain` is the program without remedies.
std::vector<remedies::Choice> candidates_for(const Profile& run, const remedies::Workload& plain);

}  // namespace opscope::launch
