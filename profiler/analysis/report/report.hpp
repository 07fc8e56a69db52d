#pragma once

#include "profiler/analysis/common/group_keys.hpp"
#include "profiler/analysis/common/selection.hpp"

namespace opscope {

struct ReportOptions {
  std::vector<GroupKey> keys;  ///< empty for op, or primitive where the trace has no ops
  bool tree = false;
  /// A column, with ":asc" or ":desc" if wanted; empty for the total.
  std::string sort;
  size_t top = 0;  ///< 0 for every row
  std::string filter;
  Selection selection;
};

/// Calls, totals and ratios.
Result report(const Profile& profile, const ReportOptions& options = {});

}  // namespace opscope
