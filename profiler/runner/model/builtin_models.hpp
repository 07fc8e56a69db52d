#pragma once

#include "profiler/runner/model/graph.hpp"

namespace opscope::runner {

/// The data that a built-in model is fitted to.
struct DataShape {
  int64_t channels, height, width, classes;
};

std::vector<std::string> builtin_model_names();
/// With seeded weights that keep the activations' scale. Its one input is named "input".
std::optional<Graph> builtin_model(const std::string& name, uint64_t seed,
                                   const std::optional<DataShape>& data = {});

}  // namespace opscope::runner
