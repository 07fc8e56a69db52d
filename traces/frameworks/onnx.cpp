// ONNX's operators, as opscope's runner and ONNX Runtime name them, and the runner's additions.

#include <map>

#include "traces/frameworks/frameworks.hpp"

namespace opscope {

std::optional<OpMeaning> onnx_op(std::string_view name) {
  using enum OpClass;
  static const std::map<std::string_view, OpClass> classes{
      {"Conv", Convolution},
      {"ConvTranspose", Convolution},
      {"Gemm", Product},
      {"MatMul", Product},
      {"MatMulInteger", Product},
      {"ConvInteger", Convolution},
      {"Transpose", Transposition},
      {"BatchNormalization", BatchNormalization},
      {"LayerNormalization", Normalization},
      {"MaxPool", Pooling},
      {"AveragePool", Pooling},
      {"GlobalAveragePool", Pooling},
      {"Softmax", Softmax},
      {"Resize", Resampling},
      {"Adam", Optimizer},
      {"SGD", Optimizer},
      {"AccumulateGrad", GradientAccumulation},
      {"ClearCache", CacheClearing}};
  const auto found = classes.find(name);
  return found == classes.end() ? std::nullopt : std::optional(OpMeaning{found->second});
}

}  // namespace opscope
