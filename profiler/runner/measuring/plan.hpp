#pragma once

// The best layout for each layer, by measurement. docs/planning.md gives the method.

#include "profiler/runner/engine/compiler.hpp"
#include "profiler/table/result.hpp"

namespace opscope::runner {

struct Plan {
  Choices choices;
  Result report;
};

Plan plan_layouts(const BoundGraph& graph, const std::vector<Feed>& feeds, const Settings& settings,
                  DerivedConstants& derived);

}  // namespace opscope::runner
