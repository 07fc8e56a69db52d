#pragma once

#include "traces/frameworks/frameworks.hpp"

namespace opscope {

/// Only for a trace of TensorFlow, since names such as "Add" and "Reshape" are also ONNX's.
OpDictionary tensorflow_op;

/// Whether a graph's node belongs to the backward pass.
bool is_tensorflow_gradient(std::string_view node);

}  // namespace opscope
