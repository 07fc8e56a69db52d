#pragma once

// What the commands ask of the code that times primitives, without oneDNN's headers.

#include "profiler/runner/engine/bound_graph.hpp"
#include "profiler/runner/engine/settings.hpp"
#include "profiler/table/result.hpp"

namespace opscope::runner {

/// Adds the best layouts' rows, totals and sentences to the result.
void describe_plan(const Graph& graph, const std::vector<Feed>& feeds, const Settings& settings,
                   Result& result);

/// Times a recorded step under each scenario. layouts/replay_script.hpp describes both ends.
Table replay(std::string_view text);

}  // namespace opscope::runner
