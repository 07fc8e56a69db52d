#pragma once

// What exporters spell out in many small ops, and one primitive can do. For inference only.

#include "profiler/runner/engine/bound_graph.hpp"

namespace opscope::runner {

/// GELU and its kin. Exporters order their terms in many ways, so they are told by their values.
void gather_activations(BoundGraph& graph);
/// Layer normalization, as it is written before opset 17.
void gather_layer_norms(BoundGraph& graph);
/// A batched product reads its inputs through the transposes and constant factors before it.
void fold_into_products(BoundGraph& graph);

}  // namespace opscope::runner
