#pragma once

#include "profiler/analysis/prediction/whatif.hpp"
#include "profiler/cli/arguments.hpp"

namespace opscope::cli {

Options replay_options();

struct Replay {
  WhatIf question;
  Table answer;
};

/// On the runner whose oneDNN is nearest to the trace's, unless --runner names one.
Replay replay(const Profile& profile, const Arguments& arguments);

}  // namespace opscope::cli
