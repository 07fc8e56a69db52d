#include "traces/frameworks/tensorflow.hpp"

#include <algorithm>

#include "traces/frameworks/frameworks.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

std::optional<OpMeaning> tensorflow_op(std::string_view name) {
  using enum OpClass;
  // Parts of names, because rewriting for oneDNN turns Conv2D into _MklNativeFusedConv2D.
  constexpr std::pair<std::string_view, OpClass> kFamilies[]{
      {"ResourceApply", Optimizer},  {"ResourceSparseApply", Optimizer},
      {"IteratorGetNext", Utility},  {"Iterator", InputSetup},
      {"Dataset", InputSetup},       {"Conv2", Convolution},
      {"Conv3", Convolution},        {"MatMul", Product},
      {"Einsum", Product},           {"BatchNorm", BatchNormalization},
      {"LayerNorm", Normalization},  {"InstanceNorm", Normalization},
      {"MaxPool", Pooling},          {"AvgPool", Pooling},
      {"ResourceGather", Embedding}, {"LSTM", Recurrence},
      {"GRU", Recurrence},           {"CrossEntropy", Loss},
      {"Softmax", Softmax},          {"Resize", Resampling},
      {"Relu", Activation},          {"Elu", Activation},
      {"Selu", Activation},          {"Sigmoid", Activation},
      {"Swish", Activation},         {"Tanh", Activation}};
  for (const auto& [part, op_class] : kFamilies) {
    if (contains(name, part)) return OpMeaning{op_class};
  }
  // What sets a model up, moves its tensors about or does simple arithmetic.
  constexpr std::string_view kUtilities[]{
      "Abs",      "Add",        "Assign",       "BiasAdd",   "Bitcast",
      "Bitwise",  "Broadcast",  "Cast",         "Concat",    "Destroy",
      "Equal",    "ExpandDims", "Fill",         "Floor",     "Greater",
      "Identity", "LeftShift",  "Less",         "Logical",   "Maximum",
      "Mean",     "Minimum",    "Mul",          "Neg",       "NoOp",
      "OnesLike", "Pack",       "Pad",          "Prod",      "Random",
      "Range",    "RealDiv",    "Reshape",      "Rsqrt",     "Select",
      "Shape",    "Slice",      "Split",        "Sqrt",      "Square",
      "Squeeze",  "Stateless",  "StridedSlice", "Sub",       "Sum",
      "Tile",     "Truncated",  "Unpack",       "VarHandle", "VarIsInitialized",
      "ZerosLike"};
  if (name.starts_with("_Mkl")) name.remove_prefix(4);
  if (name == "Transpose") return OpMeaning{Transposition};
  if (std::ranges::any_of(kUtilities, [&](auto start) { return name.starts_with(start); })) {
    return OpMeaning{Utility};
  }
  return std::nullopt;
}

/// The optimizer names a transpose that it puts in: "conv-0-TransposeNHWCToNCHW-LayoutOptimizer".
LayoutChange tensorflow_layout_change(const Label& op) {
  if (contains(op.layer, "NHWCToNCHW")) return {.from = "nhwc", .to = "nchw"};
  if (contains(op.layer, "NCHWToNHWC")) return {.from = "nchw", .to = "nhwc"};
  return {};
}

}  // namespace

const FrameworkTraits kTensorflowTraits{
    .meaning_of = tensorflow_op,
    // Only the nodes of a graph have names.
    .is_eager = [](const Label& op) { return op.layer.empty(); },
    .layout_change_of = tensorflow_layout_change,
    .read_recorded_op =
        [](Label& op) {
          op.backward |= is_tensorflow_gradient(op.layer);
          return EventKind::Op;
        },
    .creates_on_every_call = true};

bool is_tensorflow_gradient(std::string_view node) { return contains(node, "gradient_tape/"); }

}  // namespace opscope
