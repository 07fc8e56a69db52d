#pragma once

#include "profiler/runner/engine/bound_graph.hpp"
#include "profiler/runner/engine/program.hpp"

namespace opscope::runner {

/// Per op type and reason, the nodes that were meant for oneDNN and run on a reference kernel.
using Fallbacks = std::map<std::pair<std::string, std::string>, std::set<const Node*>>;

/// Planned layouts, by the position of a node's instruction.
using Choices = std::map<size_t, RequestedLayouts>;

/// Decides where each op runs and in which layout, and adds the reorders that follow from that.
std::unique_ptr<Program> compile(BoundGraph graph, const std::vector<Feed>& feeds,
                                 const Settings& settings, Device& device,
                                 DerivedConstants& derived, Fallbacks& fallbacks,
                                 const Choices& choices = {});

}  // namespace opscope::runner
