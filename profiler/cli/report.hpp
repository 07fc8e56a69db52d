#pragma once

#include "profiler/analysis/report/report.hpp"
#include "profiler/cli/console.hpp"

namespace opscope::cli {

/// For people, it ends with the top finding.
void show_report(const ResultPrinter& printer, const Profile& profile,
                 const ReportOptions& options);

}  // namespace opscope::cli
