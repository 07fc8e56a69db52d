#pragma once

#include "profiler/analysis/report/report.hpp"

namespace opscope {

/// A summary table's rows under one key, merged by name. Throws if the table does not have the key.
std::vector<Totals> grouped_totals(const Trace& trace, const std::vector<GroupKey>& keys);

/// `report` for a trace that has totals and no events.
Report table_report(const Profile& profile, const ReportOptions& options);

}  // namespace opscope
