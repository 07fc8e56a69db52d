#pragma once

#include "profiler/analysis/common/costs.hpp"

namespace opscope {

/// Adds a report's totals, and its lines on the steps, the split of the time and the cache.
void add_report_summary(const Profile& profile, const Selection& selection, Result& result);

/// Compute, reorders, creation and the rest, as in the summary.
Table time_split(const Profile& profile, const Selection& selection);

/// "10 inferred, 1 of them warm-up; a steady step takes 91.2 ms".
std::string describe_steps(const Profile& profile);

std::string describe_cache(const Trace& trace, const PrimitiveCosts& costs);

}  // namespace opscope
