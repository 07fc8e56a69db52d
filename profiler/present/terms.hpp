#pragma once

// What opscope's words mean, for the places where they appear.

#include "layouts/cause.hpp"
#include "profiler/present/run_summary.hpp"

namespace opscope::present {

/// A sentence on why the conversion ran.
std::string_view explain(Cause cause);
/// What removes an avoidable one, in any framework.
std::string_view usual_fix(Cause cause);
/// Empty for a column whose title says it all.
std::string_view explain_column(std::string_view key);
Remarks common_terms();

}  // namespace opscope::present
