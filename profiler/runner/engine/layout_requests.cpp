#include "profiler/runner/engine/layout_requests.hpp"

#include <algorithm>

namespace opscope::runner {
namespace {

using Policy = Settings::Layout;
using Role = Operand::Role;

/// With one pixel or one channel, NCHW and NHWC are the same bytes. oneDNN's cache takes them for
/// the same too, but its kernels do not, so it would hand out a primitive with another result
/// layout or scratchpad. Such tensors are therefore always given the same strides.
void spell_one_way(const PrimitiveSpec& spec, RequestedLayouts& requested) {
  const auto is_both = [](const Desc& desc) {
    return desc == plain_desc(dims_of(desc)) && desc == channels_last_desc(dims_of(desc));
  };
  if (spec.is_product() ||
      (!is_both(requested.result) && requested.result != any_desc(dims_of(requested.result))))
    return;
  // Beside a tensor that is only one of them, the kernel needs the strides to match.
  if (spec.is_spatial() && !is_both(requested.inputs[0].desc)) return;
  const auto respell = [&](Desc& desc) {
    if (is_both(desc))
      desc = spec.is_convolution() ? channels_last_desc(dims_of(desc)) : plain_desc(dims_of(desc));
  };
  for (Argument& input : requested.inputs) respell(input.desc);
  respell(requested.result);
}

std::optional<Desc> forced(Policy layout, const PrimitiveSpec& spec, const Dims& dims,
                           bool is_source) {
  if (!spec.is_spatial()) return std::nullopt;
  if (layout == Policy::Nchw) return plain_desc(dims);
  if (layout == Policy::Nhwc) return channels_last_desc(dims);
  if (!is_for_planning_only(layout)) return std::nullopt;
  // The blocked kernels read an image's few channels as they are.
  constexpr int64_t kImageChannels = 3;
  if (is_source && spec.is_convolution() && dims[1] <= kImageChannels) return plain_desc(dims);
  return blocked_desc(dims, layout == Policy::Blocks8 ? 8 : 16);
}

}  // namespace

bool LayoutRequests::is_reshaped(ValueId id, const Operand& operand) const {
  return !operand.strides.empty() ||
         (!operand.dims.empty() && operand.dims != graph_->values[id].type.dims);
}

Desc LayoutRequests::dense(ValueId id, const Operand& operand, StoredType type) const {
  if (!operand.strides.empty()) return strided_desc(operand.dims, operand.strides, type);
  return plain_desc(operand.dims.empty() ? graph_->values[id].type.dims : operand.dims, type);
}

Desc LayoutRequests::offered(const BoundNode& node, const Operand& operand) const {
  const ValueId id = node.inputs[operand.input];
  const Desc& own = values_->own(id).desc;
  return !is_reshaped(id, operand)
             ? own
             : dense(id, operand, own.is_zero() ? StoredType::f32 : stored_type(own));
}

/// Sources of one shape must agree, and follow the first that a kernel has laid out.
Desc LayoutRequests::common_source(const BoundNode& node, const Desc& own) const {
  for (const Operand& operand : node.op.onednn->operands) {
    if (operand.role != Role::Source) continue;
    const Desc other = offered(node, operand);
    if (dims_of(other) == dims_of(own) && other != plain_desc(dims_of(own), stored_type(other)))
      return other;
  }
  return own;
}

Desc LayoutRequests::wanted_layout(const BoundNode& node, const Operand& operand,
                                   const Attempt& attempt) const {
  const PrimitiveSpec& spec = node.op.onednn->spec;
  const Desc own = offered(node, operand);
  const Dims dims = dims_of(own);
  if (operand.role == Role::Weights &&
      (spec.is_convolution() || graph_->values[node.inputs[operand.input]].is_constant))
    return any_desc(dims);
  if (operand.role != Role::Source || spec.is_product())
    return !operand.strides.empty() && attempt.allows_strides ? own : plain_desc(dims);
  if (const auto desc = forced(attempt.layout, spec, dims, true)) return *desc;
  return spec.is_convolution() ? any_desc(dims) : common_source(node, own);
}

StoredType LayoutRequests::wanted_type(const BoundNode& node, const Operand& operand,
                                       const Attempt& attempt) const {
  const PrimitiveSpec& spec = node.op.onednn->spec;
  const TensorType& type = graph_->values[node.inputs[operand.input]].type;
  const bool is_data =
      operand.role == Role::Source || (operand.role == Role::Weights && spec.has_weights());
  if (is_data && type.is_8_bit()) return stored_type(type);
  if (is_data && spec.has_weights())
    return attempt.allows_bf16 ? StoredType::bf16 : StoredType::f32;
  const auto is_in_bf16 = [&](const Operand& one) {
    return stored_type(offered(node, one)) == StoredType::bf16;
  };
  // A binary primitive takes two types, so a constant or a mask is not rounded.
  const bool stands_alone =
      spec.kind != PrimitiveSpec::Kind::Sum && spec.kind != PrimitiveSpec::Kind::Concat;
  const bool stays_bf16 = (is_data || operand.role == Role::Fused) &&
                          is_in_bf16(stands_alone ? operand : node.op.onednn->operands[0]);
  return attempt.allows_bf16 && stays_bf16 ? StoredType::bf16 : StoredType::f32;
}

RequestedLayouts LayoutRequests::request(const BoundNode& node, const Attempt& attempt) const {
  const Lowering& lowering = *node.op.onednn;
  const PrimitiveSpec& spec = lowering.spec;
  const TensorType& output = graph_->values[node.outputs[0]].type;
  const Dims dims = lowering.result.empty() ? output.dims : lowering.result;
  RequestedLayouts requested{
      .result = spec.is_product()
                    ? plain_desc(dims)
                    : forced(attempt.layout, spec, dims, false).value_or(any_desc(dims))};
  const std::vector<int> numbers = argument_numbers(spec, lowering.operands);
  for (size_t i = 0; i < numbers.size(); ++i)
    requested.inputs.push_back({numbers[i], wanted_layout(node, lowering.operands[i], attempt)});
  if (!spec.is_reorder()) spell_one_way(spec, requested);
  for (size_t i = 0; i < numbers.size(); ++i) {
    const Operand& operand = lowering.operands[i];
    Desc& desc = requested.inputs[i].desc;
    const StoredType type = wanted_type(node, operand, attempt);
    desc = !operand.strides.empty() && desc == offered(node, operand)
               ? strided_desc(operand.dims, operand.strides, type)
               : retyped(desc, type);
  }
  const Desc& source = requested.inputs[0].desc;
  const StoredType type = output.is_8_bit() || stored_type(source) != StoredType::bf16
                              ? stored_type(output)
                              : StoredType::bf16;
  const bool is_strided =
      !lowering.result_strides.empty() && (attempt.allows_strides || spec.is_reorder());
  requested.result = is_strided ? strided_desc(dims, lowering.result_strides, type)
                                : retyped(spec.is_reorder() ? source : requested.result, type);
  return requested;
}

RequestedLayouts LayoutRequests::choose(const BoundNode& node) const {
  const PrimitiveSpec& spec = node.op.onednn->spec;
  const Policy layout = settings_->layout;
  const bool bf16 = settings_->uses_bf16;
  const bool takes_integers = graph_->values[node.inputs[0]].type.is_8_bit();
  // Each wish is dropped in turn, until oneDNN has more than its reference kernel.
  std::vector<Attempt> attempts{{layout, bf16, true}};
  if (spec.kind == PrimitiveSpec::Kind::MatMul) attempts.push_back({layout, bf16, false});
  if (is_for_planning_only(layout) || takes_integers || bf16)
    attempts.push_back({Policy::Propagate, bf16, !spec.is_product()});
  if (bf16)
    attempts.push_back({is_for_planning_only(layout) ? Policy::Propagate : layout, false, false});
  for (size_t i = 0; i + 1 < attempts.size(); ++i) {
    RequestedLayouts requested = request(node, attempts[i]);
    if (has_fast_kernel(*engine_, spec, requested.inputs, requested.result)) return requested;
  }
  return request(node, attempts.back());
}

}  // namespace opscope::runner
