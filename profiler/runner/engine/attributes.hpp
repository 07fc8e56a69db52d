#pragma once

// What a primitive does beside its own work: post-ops, scales and zero points.

#include "profiler/runner/engine/primitives.hpp"

namespace opscope::runner {

/// Undefined if this oneDNN lacks it.
dnnl::algorithm activation_algorithm(Activation::Kind kind);
/// Empty if no input has that number.
Desc desc_among(const std::vector<Argument>& inputs, int number);
dnnl::primitive_attr attributes(const PrimitiveSpec& spec = {},
                                const std::vector<Argument>& inputs = {});

}  // namespace opscope::runner
