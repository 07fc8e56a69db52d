#pragma once

// For a framework that keeps primitives, packed weights and buffers for each of a few input shapes.

#include "profiler/analysis/advice/analysis.hpp"

namespace opscope::advice {

/// The memory that those shapes hold, where shapes vary.
std::optional<Finding> shape_cache_memory(const Analysis& analysis);

}  // namespace opscope::advice
