#include "profiler/runner/engine/attributes.hpp"

#include <algorithm>
#include <array>

namespace opscope::runner {
namespace {

using dnnl::algorithm;
using Kind = PrimitiveSpec::Kind;

#if OPSCOPE_ONEDNN_3
constexpr algorithm kHardSigmoid = algorithm::eltwise_hardsigmoid;
#else
constexpr algorithm kHardSigmoid = algorithm::undef;
#endif

int post_op_number(size_t index) {
  return DNNL_ARG_ATTR_MULTIPLE_POST_OP(static_cast<int>(index)) | DNNL_ARG_SRC_1;
}

dnnl::post_ops post_op_list(const PrimitiveSpec& spec, const std::vector<Argument>& inputs) {
  dnnl::post_ops list;
  for (size_t i = 0; i < spec.post_ops.size(); ++i) {
    const auto& [kind, activation] = spec.post_ops[i];
    if (kind == FusedOp::Kind::Sum) {
      list.append_sum();
    } else if (kind != FusedOp::Kind::Activation) {
      list.append_binary(kind == FusedOp::Kind::Add ? algorithm::binary_add : algorithm::binary_mul,
                         desc_among(inputs, post_op_number(i)));
    } else {
#if OPSCOPE_ONEDNN_3
      list.append_eltwise(activation_algorithm(activation.kind), activation.alpha, activation.beta);
#else
      list.append_eltwise(1, activation_algorithm(activation.kind), activation.alpha,
                          activation.beta);
#endif
    }
  }
  return list;
}

/// The argument of a primitive's first multiplier, or of a sum's second.
int multiplier_number([[maybe_unused]] const PrimitiveSpec& spec, int index) {
#if OPSCOPE_ONEDNN_3
  return DNNL_ARG_ATTR_SCALES | (spec.has_weights() ? DNNL_ARG_WEIGHTS : DNNL_ARG_SRC + index);
#else
  return spec.kind == Kind::Add ? DNNL_ARG_ATTR_INPUT_SCALES | (DNNL_ARG_SRC + index)
                                : DNNL_ARG_ATTR_OUTPUT_SCALES;
#endif
}

void set_quantization(dnnl::primitive_attr& attr, const PrimitiveSpec& spec,
                      const std::vector<Argument>& inputs) {
  const auto has = [&](int number) { return !desc_among(inputs, number).is_zero(); };
  for (const int tensor : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST}) {
#if OPSCOPE_ONEDNN_3
    if (has(DNNL_ARG_ATTR_ZERO_POINTS | tensor)) attr.set_zero_points_mask(tensor, 0);
#else
    if (has(DNNL_ARG_ATTR_ZERO_POINTS | tensor))
      attr.set_zero_points(tensor, 0, {DNNL_RUNTIME_S32_VAL});
#endif
  }
  if (!has(multiplier_number(spec, 0))) return;
  const bool is_per_channel = spec.has_weights() && spec.multipliers.size() > 1;
#if OPSCOPE_ONEDNN_3
  const bool has_groups = dims_of(desc_among(inputs, DNNL_ARG_WEIGHTS)).size() >
                          dims_of(desc_among(inputs, DNNL_ARG_SRC)).size();
  const int channels = spec.kind == Kind::MatMul ? 0b10 : has_groups ? 0b11 : 0b1;
  attr.set_scales_mask(spec.has_weights() ? DNNL_ARG_WEIGHTS : DNNL_ARG_SRC,
                       is_per_channel ? channels : 0);
  if (spec.kind == Kind::Add) attr.set_scales_mask(DNNL_ARG_SRC_1, 0);
#else
  if (spec.kind != Kind::Add) {
    return attr.set_output_scales(is_per_channel ? 0b10 : 0, spec.multipliers.empty()
                                                                 ? std::vector{DNNL_RUNTIME_F32_VAL}
                                                                 : spec.multipliers);
  }
  attr.set_scales(DNNL_ARG_SRC_0, 0, {spec.multipliers[0]});
  attr.set_scales(DNNL_ARG_SRC_1, 0, {spec.multipliers[1]});
#endif
}

}  // namespace

algorithm activation_algorithm(Activation::Kind kind) {
  // In the order of Activation::Kind.
  constexpr std::array kAlgorithms{algorithm::eltwise_relu,
                                   algorithm::eltwise_clip,
                                   algorithm::eltwise_logistic,
                                   algorithm::eltwise_tanh,
                                   algorithm::eltwise_soft_relu,
                                   algorithm::eltwise_elu,
                                   kHardSigmoid,
                                   algorithm::eltwise_hardswish,
                                   algorithm::eltwise_gelu_erf,
                                   algorithm::eltwise_gelu_tanh,
                                   algorithm::eltwise_sqrt,
                                   algorithm::eltwise_pow,
                                   algorithm::eltwise_swish,
                                   algorithm::eltwise_linear,
                                   algorithm::eltwise_exp,
                                   algorithm::eltwise_log,
                                   algorithm::eltwise_abs,
                                   algorithm::eltwise_round};
  return kAlgorithms.at(static_cast<size_t>(kind));
}

Desc desc_among(const std::vector<Argument>& inputs, int number) {
  const auto found = std::ranges::find(inputs, number, &Argument::number);
  return found != inputs.end() ? found->desc : Desc();
}

dnnl::primitive_attr attributes(const PrimitiveSpec& spec, const std::vector<Argument>& inputs) {
  dnnl::primitive_attr attr;
  attr.set_post_ops(post_op_list(spec, inputs));
  set_quantization(attr, spec, inputs);
  attr.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attr;
}

int first_source_number(const PrimitiveSpec& spec) {
  return spec.kind == Kind::Sum || spec.kind == Kind::Concat ? DNNL_ARG_MULTIPLE_SRC : DNNL_ARG_SRC;
}

std::vector<int> argument_numbers(const PrimitiveSpec& spec, const std::vector<Operand>& operands) {
  // In the order of Operand::Role.
  constexpr std::array kNumbers{DNNL_ARG_SRC,   DNNL_ARG_WEIGHTS, DNNL_ARG_DST,  DNNL_ARG_BIAS,
                                DNNL_ARG_SCALE, DNNL_ARG_SHIFT,   DNNL_ARG_MEAN, DNNL_ARG_VARIANCE};
  constexpr std::array kOfGradients{DNNL_ARG_DIFF_SRC,  DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST,
                                    DNNL_ARG_DIFF_BIAS, DNNL_ARG_DIFF_SCALE,   DNNL_ARG_DIFF_SHIFT};
  int next_source = first_source_number(spec), multipliers = 0;
  size_t next_post_op = 0;
  const auto number_of = [&](Operand::Role role) {
    using enum Operand::Role;
    switch (role) {
      case Source: return next_source++;
      case Multiplier:
      case Divisor: return multiplier_number(spec, multipliers++);
      case SourceZeroPoint: return DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC;
      case WeightsZeroPoint: return DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_WEIGHTS;
      case ResultZeroPoint: return DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_DST;
      case Fused:
        while (spec.post_ops.at(next_post_op).kind < FusedOp::Kind::Add) ++next_post_op;
        return post_op_number(next_post_op++);
      default: return kNumbers.at(static_cast<size_t>(role));
    }
  };
  std::vector<int> numbers;
  for (const Operand& operand : operands)
    numbers.push_back(operand.is_gradient ? kOfGradients.at(static_cast<size_t>(operand.role))
                                          : number_of(operand.role));
  return numbers;
}

}  // namespace opscope::runner
