#pragma once

#include "profiler/analysis/advice/finding.hpp"

namespace opscope {

/// What another profiler's table of totals can show: the ops that break a layout.
std::vector<Finding> table_findings(const Trace& table);

}  // namespace opscope
