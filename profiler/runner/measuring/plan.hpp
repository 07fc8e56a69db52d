#pragma once

// The best layout for each layer, by measurement. docs/runner.md gives the method.

#include "profiler/messages/reports.hpp"
#include "profiler/runner/engine/compiler.hpp"

namespace opscope::runner {

struct Plan {
  Choices choices;
  messages::PlanReport report;
};

Plan plan_layouts(const BoundGraph& graph, const std::vector<Feed>& feeds, const Settings& settings,
                  DerivedConstants& derived);

}  // namespace opscope::runner
