#include "traces/frameworks/pytorch.hpp"

#include "traces/frameworks/frameworks.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

constexpr std::string_view kAten = "aten::";

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

/// ATen has thousands of ops, in families that share a part of their name.
OpClass aten_class(std::string_view op) {
  using enum OpClass;
  if (is_among(op, {"item", "_local_scalar_dense", "is_nonzero", "detach", "resolve_conj",
                    "resolve_neg", "lift_fresh"})) {
    return Bookkeeping;
  }
  if (op == "to_dense") return LayoutExit;
  if (contains(op, "vector_norm") || contains(op, "foreach")) return Utility;
  constexpr std::pair<std::string_view, OpClass> kFamilies[]{{"batch_norm", BatchNormalization},
                                                             {"conv", Convolution},
                                                             {"attention", Attention},
                                                             {"transformer", Attention},
                                                             {"upsample", Resampling},
                                                             {"linear", Product},
                                                             {"mm", Product},
                                                             {"matmul", Product},
                                                             {"einsum", Product},
                                                             {"_norm", Normalization},
                                                             {"pool", Pooling},
                                                             {"embedding", Embedding},
                                                             {"lstm", Recurrence},
                                                             {"gru", Recurrence},
                                                             {"rnn", Recurrence},
                                                             {"softmax", Softmax},
                                                             {"relu", Activation},
                                                             {"gelu", Activation},
                                                             {"silu", Activation},
                                                             {"sigmoid", Activation},
                                                             {"tanh", Activation},
                                                             {"hardswish", Activation},
                                                             {"loss", Loss}};
  for (const auto& [part, op_class] : kFamilies) {
    if (contains(op, part)) return op_class;
  }
  return Utility;
}

bool is_fusible_aten_op(std::string_view op) {
  if (op.ends_with('_')) op.remove_suffix(1);  // in place
  return is_among(op, {"batch_norm", "relu", "relu6", "hardtanh", "leaky_relu", "hardswish",
                       "hardsigmoid", "silu", "gelu", "sigmoid", "tanh", "add"});
}

std::optional<OpMeaning> pytorch_op(std::string_view name) {
  if (name.starts_with(kAten)) {
    const std::string_view op = name.substr(kAten.size());
    return OpMeaning{.op_class = aten_class(op),
                     .is_fusible = is_fusible_aten_op(op),
                     .needs_channels_last = contains(op, "max_pool2d") || op == "avg_pool2d",
                     .may_change_layout = op == "copy_" || op == "channel_shuffle"};
  }
  if (name.starts_with("quantized::") && !contains(name, "batch_norm")) {
    const OpClass op_class = contains(name, "pack")     ? OpClass::Unknown
                             : contains(name, "conv")   ? OpClass::Convolution
                             : contains(name, "linear") ? OpClass::Product
                                                        : OpClass::Unknown;
    return OpMeaning{.op_class = op_class, .is_quantized = true};
  }
  // On packed weights. The ops that pack them do none of that work.
  if ((name.starts_with("mkldnn::") || name.starts_with("mkl::")) && !contains(name, "reorder")) {
    if (contains(name, "convolution")) return OpMeaning{OpClass::Convolution};
    if (contains(name, "linear")) return OpMeaning{OpClass::Product};
  }
  if (name.starts_with("Optimizer.")) return OpMeaning{OpClass::Optimizer};
  if (name.ends_with("::AccumulateGrad")) return OpMeaning{OpClass::GradientAccumulation};
  if (name.starts_with("enumerate(DataLoader)#")) return OpMeaning{OpClass::InputWait};
  if (name.starts_with("c10d::") && !contains(name, "send") && !contains(name, "recv"))
    return OpMeaning{OpClass::Collective};
  if (is_compiled_region(name)) return OpMeaning{OpClass::CompiledRegion};
  if (name == kProfilerStep) return OpMeaning{OpClass::ProfilerStep};
  return std::nullopt;
}

}  // namespace

const FrameworkTraits kPytorchTraits{.meaning_of = pytorch_op,
                                     .is_eager = [](const Label&) { return true; },
                                     .calls_modules = true,
                                     .creates_on_every_call = true,
                                     .has_own_products = true,
                                     .packs_on_every_call = true};

std::string_view short_op_name(std::string_view name) {
  return name.starts_with(kAten) ? name.substr(kAten.size()) : name;
}

bool is_torch_operator(std::string_view name) {
  return contains(name, "::") && !contains(name, " ") && !name.starts_with("profiler::");
}

bool is_autograd_range(std::string_view name) { return name.starts_with("autograd::engine::"); }

bool is_compiled_region(std::string_view name) {
  return name.starts_with("Torch-Compiled Region") || name.starts_with("CompiledFunction") ||
         name.starts_with("## Call CompiledFxGraph");
}

bool is_profiler_step(std::string_view name) { return name.starts_with("ProfilerStep#"); }

}  // namespace opscope
