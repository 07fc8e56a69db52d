#pragma once

#include "profiler/analysis/cache/cache_report.hpp"
#include "profiler/present/run_summary.hpp"

namespace opscope::present {

/// If the report lists misses, they are the rows, and the capacities become a section.
Result cache_result(const Profile& profile, const CacheReport& report);
Table misses_table(const Profile& profile, const std::vector<CacheReport::Miss>& misses);
Remarks cache_remarks(const Profile& profile, const CacheReport& report);

}  // namespace opscope::present
