#pragma once

#include "profiler/runner/training/variables.hpp"

namespace opscope::runner {

/// Adds the loss of the first output, as the output "loss". Returns the target, to be filled.
/// With an optimizer it adds the backward pass and the updates too, and each variable's gradient
/// as the output "gradient_NAME".
std::shared_ptr<Tensor> add_training(BoundGraph& graph, Variables& variables,
                                     const Optimizer* optimizer);

}  // namespace opscope::runner
