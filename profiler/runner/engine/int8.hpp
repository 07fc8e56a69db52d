#pragma once

// A quantized model spells an int8 layer as floats between conversions. These passes find that.

#include "profiler/runner/engine/bound_graph.hpp"

namespace opscope::runner {

/// How this oneDNN's int8 kernels behave on this processor.
struct Int8Kernels {
  bool scale_their_bias = false;
  bool saturate = false;  ///< they sum pairs of products in 16 bits
};

/// Gives convolutions and products their integers in place of the floats made from those. They
/// still write floats.
void use_int8_kernels(BoundGraph& graph, DerivedConstants& derived, Int8Kernels kernels);

/// Lets sums, maximum pools and views between two conversions work on the integers.
void drop_conversion_pairs(BoundGraph& graph);

/// How a tensor's integers stand for floats.
struct Affine {
  float scale = 1, zero_point = 0;
  bool operator==(const Affine&) const = default;
};
/// Empty unless the node quantizes on oneDNN, with one constant scale and zero point.
std::optional<Affine> quantizing_of(const BoundGraph& graph, const BoundNode& node);

}  // namespace opscope::runner
