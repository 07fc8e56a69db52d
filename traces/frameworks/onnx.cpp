// ONNX's operators, as opscope's runner and ONNX Runtime name them, and the runner's additions.

#include <map>

#include "traces/frameworks/frameworks.hpp"

namespace opscope {
namespace {

std::optional<OpMeaning> onnx_op(std::string_view name) {
  using enum OpClass;
  static const std::map<std::string_view, OpClass> classes{
      {"Conv", Convolution},
      {"ConvTranspose", Convolution},
      {"Gemm", Product},
      {"MatMul", Product},
      {"MatMulInteger", Product},
      {"ConvInteger", Convolution},
      {"FusedConv", Convolution},
      {"QLinearConv", Convolution},
      {"FusedGemm", Product},
      {"FusedMatMul", Product},
      {"DynamicQuantizeMatMul", Product},
      {"MatMulIntegerToFloat", Product},
      {"MatMulNBits", Product},
      {"QLinearMatMul", Product},
      {"Attention", Attention},
      {"MultiHeadAttention", Attention},
      {"GroupQueryAttention", Attention},
      {"SkipLayerNormalization", Normalization},
      {"ReorderInput", LayoutConversion},
      {"ReorderOutput", LayoutConversion},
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

/// The size of a block depends on the processor, and the profile does not give it.
LayoutChange onnxruntime_layout_change(const Label& op) {
  if (op.name == "ReorderInput") return {LayoutChange::Way::Entry, "plain", "nchwc"};
  if (op.name == "ReorderOutput") return {LayoutChange::Way::Exit, "nchwc", "plain"};
  return {};
}

EventKind read_onnxruntime_node(Label& op) {
  for (const char* holds_a_graph : {"If", "Loop", "Scan", "BeamSearch", "GreedySearch"}) {
    if (op.name == holds_a_graph) return EventKind::Range;
  }
  return EventKind::Op;
}

}  // namespace

const FrameworkTraits kRunnerTraits{.meaning_of = onnx_op};

const FrameworkTraits kOnnxruntimeTraits{.meaning_of = onnx_op,
                                         .layout_change_of = onnxruntime_layout_change,
                                         .read_recorded_op = read_onnxruntime_node,
                                         .has_own_kernels_only = true,
                                         .callers_join_pool = true,
                                         .spins_after_calls = true};

}  // namespace opscope
