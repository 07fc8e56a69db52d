#pragma once

#include "profiler/runner/engine/bound_graph.hpp"

namespace opscope::runner {

/// Folds batch normalization, activations, sums and quantizing into the convolution or product
/// before them, and runs the passes of patterns.hpp. In training only convolutions absorb. Only ops
/// that have a oneDNN lowering take part.
void fuse(BoundGraph& graph, DerivedConstants& derived, bool is_trained);

}  // namespace opscope::runner
