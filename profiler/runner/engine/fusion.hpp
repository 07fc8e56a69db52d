#pragma once

#include "profiler/runner/engine/bound_graph.hpp"

namespace opscope::runner {

/// Folds batch normalization, activations and residual adds into the convolution before them.
/// Only ops that have a oneDNN lowering take part.
void fuse(BoundGraph& graph, DerivedConstants& derived);

}  // namespace opscope::runner
