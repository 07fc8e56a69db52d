#pragma once

#include "profiler/analysis/report/report.hpp"

namespace opscope {

RunTotals run_totals(const Profile& profile, const Selection& selection, const Overview& spent);

}  // namespace opscope
