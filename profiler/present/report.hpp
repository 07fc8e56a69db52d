#pragma once

#include "profiler/analysis/report/report.hpp"
#include "profiler/present/run_summary.hpp"

namespace opscope::present {

Result report_result(const Profile& profile, const Report& report);
Table report_table(const Profile& profile, const Report& report);

/// The whole of the report's split: "12.3 ms a step (mean; the median is 12.1 ms)".
std::string headline(const Profile& profile, const Report& report);
/// The parts of a request, and the phases of generating text, where the run has them.
Remarks request_remarks(const Profile& profile, const Report& report);
/// The line on the steps, or for another profiler's table on the source.
Result::Remark extent_remark(const Profile& profile);
std::string_view part_name(TimeSplit::Part part);

}  // namespace opscope::present
