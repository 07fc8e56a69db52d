#pragma once

#include "profiler/runner/ops/primitive_spec.hpp"

namespace opscope::runner {

/// A primitive from a trace, in the terms of its forward pass.
struct RecordedSpec {
  PrimitiveSpec spec;
  std::vector<TensorDesc> sources;
  TensorDesc result;
  std::optional<TensorDesc> weights, bias;
  /// Of a normalization's scale and shift.
  int64_t affine_size = 0;
};

/// Throws an Error that says why, if its descriptor is not enough to rebuild it.
RecordedSpec recorded_spec(const Descriptor& descriptor);

}  // namespace opscope::runner
