#pragma once

#include "layouts/replay_script.hpp"
#include "profiler/analysis/prediction/typical_step.hpp"

namespace opscope {

/// What to ask the runner, and what is needed to make sense of its answer.
struct ReplayPlan {
  ReplayScript script;  ///< with an item for each of the step's executions
  TypicalStep step;
  Facts recorded_on, replayed_on;
};

/// `runner` has the runner's version of oneDNN, instruction set and threads.
ReplayPlan plan_replay(const Profile& profile, const Facts& runner);

}  // namespace opscope
