#pragma once

#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {

/// Between floats and integers, in the direction that `to` gives. `inputs` are the tensor, its
/// scale, and its zero point or null; the last two are one value each, or one along `axis`.
BoundOp requantization(const std::array<const KnownValue*, 3>& inputs, ElementType to, size_t axis);

}  // namespace opscope::runner
