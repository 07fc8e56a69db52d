#pragma once

#include "profiler/analysis/layouts/layout_flow.hpp"
#include "profiler/analysis/layouts/layout_report.hpp"
#include "profiler/present/run_summary.hpp"

namespace opscope::present {

Result layouts_result(const Profile& profile, const LayoutReport& report);
/// The report gives the totals and the summary.
Result flow_result(const Profile& profile, const LayoutReport& report, const LayoutFlow& flow);

Table conversions_table(const LayoutReport& report);
Remarks layouts_remarks(const Profile& profile, const LayoutReport& report);
/// What each cause in the report means.
Remarks cause_remarks(const LayoutReport& report);

}  // namespace opscope::present
