#pragma once

#include "traces/model/descriptor.hpp"

namespace opscope {

/// A tensor that a framework's op was given.
struct OpInput {
  DataType type = DataType::Unknown;
  bool has_sizes = true;  ///< false for a nested or symbolic tensor; a scalar has sizes, but none
  Dims dims;
  Dims strides;  ///< in elements; empty if unknown
  auto operator<=>(const OpInput&) const = default;
};

struct OpInputs {
  std::vector<OpInput> tensors;  ///< in the order of the arguments; absent ones are left out
  Dims result;                   ///< the result's sizes, where the inputs' alone do not give them
  auto operator<=>(const OpInputs&) const = default;
};

/// "1x128x768:f32, 768x768:f32"
std::string to_string(const OpInputs& inputs);

}  // namespace opscope
