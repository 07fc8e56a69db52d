#pragma once

#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {

/// A matrix of several columns holds class scores, and gets softmax cross-entropy; all else gets
/// squared error.
inline bool is_classified(const TensorType& output) {
  return output.rank() == 2 && output.dims[1] > 1;
}

/// A class per row, or a tensor like the output.
TensorType target_type(const TensorType& output);

/// From the output and the target: the mean loss, and its gradient.
BoundOp bind_loss(const TensorType& output);

}  // namespace opscope::runner
