#pragma once

// What an op does with its inputs, as far as its name and their sizes tell.

#include "traces/model/trace.hpp"

namespace opscope {

struct OpWork {
  double flops = 0;             ///< a multiply-add is two
  std::optional<double> bytes;  ///< each input and the result, once
};

/// Known for products, attention and convolutions that were recorded with their inputs.
std::optional<OpWork> work_of(const Label& op);

struct TensorCopy {
  const OpInput *from = nullptr, *to = nullptr;
};

/// For the one op that every copy of a tensor comes down to, so that no copy is seen twice.
std::optional<TensorCopy> copy_of(const Label& op);

/// A product with a layer's weights, which are the same on every call in inference.
bool is_linear_layer(const Label& op);

}  // namespace opscope
