#pragma once

#include "profiler/analysis/advice/analysis.hpp"

namespace opscope::advice {

/// What a finding with a saving can be trusted to save. docs/advice.md gives the method.
Finding::Range saving_range(const Analysis& analysis, const Finding& finding);

}  // namespace opscope::advice
