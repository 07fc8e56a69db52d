// PaddlePaddle's ops, as its own profiler names them. One convolution is "conv2d dygraph" in eager
// mode, "Global_Conv2dGradNodeFinal" in the backward pass, and "onednn_op.fused_conv2d" in a
// predictor. Before 3.0 the last two have no prefix.

#include <algorithm>

#include "traces/frameworks/frameworks.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

constexpr std::string_view kEagerEnding = " dygraph", kBackwardPart = "GradNode";

bool is_eager_name(std::string_view name) {
  return name.ends_with(kEagerEnding) || contains(name, kBackwardPart);
}

/// "conv2d" for each of the names above.
std::string paddle_stem(std::string_view name) {
  name = name.substr(0, std::min(name.find(kEagerEnding), name.find(kBackwardPart)));
  if (name.starts_with("Global_")) name.remove_prefix(name.find('_') + 1);
  std::string stem = lowercase(name.substr(name.find('.') + 1));
  std::erase(stem, '_');
  return stem.starts_with("fused") ? stem.substr(std::string_view("fused").size()) : stem;
}

std::optional<OpMeaning> paddle_op(std::string_view name) {
  using enum OpClass;
  if (name.ends_with("GradNodeAccumulation")) return OpMeaning{GradientAccumulation};
  const std::string stem = paddle_stem(name);
  if (stem == "onednntopaddlelayout") return OpMeaning{LayoutExit};
  if (stem == "fc" || stem == "mul" || stem == "bmm") return OpMeaning{Product};
  // In eager mode it only makes a view.
  if ((stem == "transpose" || stem == "transpose2") && !is_eager_name(name))
    return OpMeaning{Transposition};
  constexpr std::pair<std::string_view, OpClass> kFamilies[]{
      {"conv", Convolution},      {"attention", Attention}, {"matmul", Product},
      {"linear", Product},        {"einsum", Product},      {"batchnorm", BatchNormalization},
      {"norm", Normalization},    {"pool", Pooling},        {"embedding", Embedding},
      {"lookuptable", Embedding}, {"lstm", Recurrence},     {"gru", Recurrence},
      {"rnn", Recurrence},        {"crossentropy", Loss},   {"loss", Loss},
      {"softmax", Softmax},       {"elu", Activation},      {"silu", Activation},
      {"sigmoid", Activation},    {"swish", Activation},    {"tanh", Activation},
      {"momentum", Optimizer},    {"adam", Optimizer},      {"sgd", Optimizer},
      {"rmsprop", Optimizer},     {"adagrad", Optimizer}};
  if (stem.ends_with("interp")) return OpMeaning{Resampling};
  for (const auto& [part, op_class] : kFamilies) {
    if (contains(stem, part)) return OpMeaning{op_class};
  }
  return OpMeaning{Utility};
}

EventKind read_paddle_op(Label& op) {
  op.backward = contains(op.name, kBackwardPart) || op.name.ends_with("_grad");
  const std::string stem = paddle_stem(op.name);
  for (const char* holds_ops : {"runprogram", "while", "if", "conditionalblock", "pylayer"}) {
    if (stem == holds_ops || stem == std::string(holds_ops) + "instruction")
      return EventKind::Range;
  }
  return op.name.ends_with("RunProgram") ? EventKind::Range : EventKind::Op;
}

}  // namespace

const FrameworkTraits kPaddleTraits{
    .meaning_of = paddle_op,
    .is_eager = [](const Label& op) { return is_eager_name(op.name); },
    .layout_change_of =
        [](const Label& op) {
          return op.op_class() == OpClass::LayoutExit
                     ? LayoutChange{LayoutChange::Way::Exit, "oneDNN's", "plain"}
                     : LayoutChange();
        },
    .read_recorded_op = read_paddle_op,
    .why_no_ops =
        "this PaddlePaddle does not mark its ops as opscope expects, so the trace has its "
        "primitives but no op names. PaddlePaddle 2.6 to 3.3 are known to work",
    .eager_ops_skip_onednn = true,
    .runs_fixed_program = true,
    .starts_with_one_thread = true,
    .caches_by_shape = true};

}  // namespace opscope
