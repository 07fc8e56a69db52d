#pragma once

// The rows for ops that only convert, and hold no reorder that oneDNN described.

#include "profiler/analysis/layouts/layout_report.hpp"

namespace opscope {

/// All but its cost.
ConversionRow row_of_conversion_op(const Trace& trace, const ConversionOp& op);
bool are_alike(const ConversionRow& a, const ConversionRow& b);

std::vector<ConversionRow> conversion_op_rows(const Profile& profile,
                                              const Conversions& conversions,
                                              const Selection& selection, double steady_steps);

/// The names of the ops on either side; empty where there is none.
std::pair<std::string, std::string> neighbours_of(const Trace& trace, const ConversionOp* op);

}  // namespace opscope
