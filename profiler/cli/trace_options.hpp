#pragma once

// Options that several commands share.

#include "profiler/analysis/report/report.hpp"
#include "profiler/cli/arguments.hpp"

namespace opscope::cli {

Options step_options();
StepOptions read_step_options(const Arguments& arguments);

/// Loads the FILE operands, with the step options.
Profile load_profile(const Arguments& arguments);

Options selection_options();
Selection read_selection(const Arguments& arguments);

/// Grouping, order and length of a report's table.
Option depth_option();
Options table_options();
ReportOptions read_table_options(const Arguments& arguments);

/// Of the commands that record.
Option dispatch_option();

}  // namespace opscope::cli
