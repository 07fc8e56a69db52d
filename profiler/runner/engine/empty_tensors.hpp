#pragma once

// The one place that keeps empty tensors, which have no address, from the reference kernels.

#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {

/// The op's reference kernel for these tensors; an input that is left out is null. It does nothing
/// if all outputs are empty. Otherwise the kernel gets a real address for each empty input.
Kernel reference_kernel(const BoundOp& op, const std::vector<const TensorType*>& inputs,
                        const std::vector<TensorType>& outputs);

}  // namespace opscope::runner
