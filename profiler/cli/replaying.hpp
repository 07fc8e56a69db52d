#pragma once

// What `whatif` and `advise --measure` share.

#include "profiler/analysis/prediction/whatif.hpp"
#include "profiler/cli/arguments.hpp"

namespace opscope::cli {

Options replay_options();

/// On the runner whose oneDNN is nearest to the trace's, unless --runner names one.
WhatIf replay(const Profile& profile, const Arguments& arguments);

}  // namespace opscope::cli
