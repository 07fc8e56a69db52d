#pragma once

// What the commands ask of the code that times primitives, without oneDNN's headers.

#include "profiler/messages/messages.hpp"
#include "profiler/runner/engine/bound_graph.hpp"
#include "profiler/runner/engine/settings.hpp"

namespace opscope::runner {

/// The best layouts; its `run` is left for the caller.
messages::PlanReport report_plan(const Graph& graph, const std::vector<Feed>& feeds,
                                 const Settings& settings);

/// Times a recorded step under each scenario.
ReplayTimes replay(const ReplayScript& script);

}  // namespace opscope::runner
