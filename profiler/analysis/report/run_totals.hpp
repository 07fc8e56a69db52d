#pragma once

#include "profiler/analysis/report/report.hpp"

namespace opscope {

RunTotals run_totals(const Profile& profile, const Selection& selection, const Overview& spent);
/// If `is_per_step`, `spent` is that of the steady steps.
TimeSplit time_split(const Profile& profile, const Overview& spent, bool is_per_step);

}  // namespace opscope
