#pragma once

// Running a node on tensors that are at hand: to fold constants, and for sizes that depend on data.

#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {

/// An input that is left out is null.
using Tensors = std::vector<SharedTensor>;

/// Checks the node against its op. Throws NeedsData if it cannot be bound before the model runs.
BoundOp bind_op(const Node& node, OpContext& context);
/// For an op with no body.
Tensors evaluate(const BoundOp& op, const Tensors& inputs);

/// An op that binds and evaluates the node each time that it runs. It leaves its results in the
/// `deferred` of `outputs`.
BoundOp deferred_op(const Node& node, const Graph& model,
                    const std::vector<const KnownValue*>& inputs,
                    const std::vector<KnownValue>& outputs);

}  // namespace opscope::runner
