#pragma once

#include "profiler/analysis/common/costs.hpp"
#include "profiler/analysis/common/requests.hpp"
#include "profiler/analysis/common/step_coverage.hpp"
#include "profiler/analysis/common/thread_use.hpp"
#include "profiler/analysis/report/report_rows.hpp"
#include "profiler/analysis/report/time_split.hpp"

namespace opscope {

struct ReportOptions {
  std::vector<GroupKey> keys;  ///< empty for op, or primitive where the trace has no ops
  bool tree = false;
  /// A field, with ":asc" or ":desc" if wanted; empty for the total.
  std::string sort;
  size_t top = 0;  ///< 0 for every row
  std::string filter;
  Selection selection;
  size_t depth = 0;  ///< of the blocks that layers are summed in; 0 for single layers
};

/// Of the whole selection, whatever the filter. What the source cannot tell is empty.
struct RunTotals {
  std::optional<int64_t> exec_calls, reorder_calls, create_calls, cache_hits, cache_misses, steps,
      ukernel_calls;
  std::optional<double> exec_ms, reorder_ms, create_ms, wall_ms, outside_onednn_ms, ukernel_ms;
  std::optional<double> page_faults_per_step;  ///< in a steady step, whatever is selected
  double summary_table_ms = 0;                 ///< all the rows of another profiler's table
  std::optional<double> device_ms;             ///< likewise
};

struct Report {
  std::vector<ReportField> fields;
  std::vector<ReportRow> rows;
  bool is_tree = false;
  bool rows_are_primitives = false, rows_are_functions = false;
  bool leads_with_work_outside_ops = false;
  double total_ms = 0;  ///< of the rows that pass the filter
  Selection selection;
  RunTotals totals;
  PrimitiveCosts primitives;
  TimeSplit split;
  std::optional<StepCoverage> coverage;
  std::optional<RequestTimes> requests;
  ThreadUse threads;  ///< over the same time as the split
  std::vector<std::string> warnings;
};

/// Calls, totals and ratios.
Report report(const Profile& profile, const ReportOptions& options = {});

}  // namespace opscope
