#pragma once

// What an op does with its inputs, as far as its name and their sizes tell.

#include "traces/model/trace.hpp"

namespace opscope {

struct OpWork {
  std::optional<double> flops;        ///< a multiply-add is two; unknown where memory is the limit
  std::optional<double> bytes;        ///< each input and the result, once
  DataType type = DataType::Unknown;  ///< of the arithmetic
};

/// Needs the op's inputs. Known for products, attention and convolutions, and for ops that make one
/// pass over a tensor.
std::optional<OpWork> work_of(const Label& op);

struct TensorCopy {
  const OpInput *from = nullptr, *to = nullptr;
};

/// For the one op that every copy of a tensor comes down to, so that no copy is seen twice.
std::optional<TensorCopy> copy_of(const Label& op);

/// A product with a layer's weights, which are the same on every call in inference.
bool is_linear_layer(const Label& op);

}  // namespace opscope
