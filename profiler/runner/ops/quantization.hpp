#pragma once

#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {

/// Between floats and integers, in the direction that `to` gives. `inputs` are the tensor, its
/// scale, and its zero point or null; the last two are one value each, or one along `axis`.
BoundOp requantization(const std::array<const KnownValue*, 3>& inputs, ElementType to, size_t axis);

/// So many products of two bytes, less their zero points, always have a sum that a float holds.
constexpr int64_t kMostExactTerms = (1 << 24) / (255 * 255);

/// What a convolution or product of floats gives on two such bytes, as exact 32-bit integers.
BoundOp exact_integer_product(const BoundOp& on_floats, const TensorType& source);

}  // namespace opscope::runner
