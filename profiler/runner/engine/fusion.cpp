#include "profiler/runner/engine/fusion.hpp"

#include <algorithm>
#include <cmath>

#include "profiler/runner/engine/int8.hpp"
#include "profiler/runner/engine/patterns.hpp"
#include "profiler/runner/ops/loops.hpp"

namespace opscope::runner {
namespace {

using Kind = PrimitiveSpec::Kind;
using Role = Operand::Role;

/// `sources` are the weights, the bias or null, and the scale, shift, mean and variance.
Tensors fold_norm(const Tensors& sources, const Operand& layout, bool grouped, float epsilon) {
  auto weights = std::make_shared<Tensor>(sources[0]->type);
  auto bias = std::make_shared<Tensor>(sources[2]->type);
  std::vector<float> factors(bias->floats.size());
  for (size_t c = 0; c < factors.size(); ++c) {
    factors[c] = sources[2]->floats[c] / std::sqrt(sources[5]->floats[c] + epsilon);
    bias->floats[c] =
        ((sources[1] ? sources[1]->floats[c] : 0) - sources[4]->floats[c]) * factors[c] +
        sources[3]->floats[c];
  }
  const Dims strides = layout.strides.empty() ? dense_strides(layout.dims) : layout.strides;
  const size_t axis = grouped ? 1 : 0;
  const int64_t run = strides[axis];
  for (int64_t first = 0; first < std::ssize(weights->floats); first += run) {
    const int64_t channel =
        (grouped ? first / strides[0] * layout.dims[axis] : 0) + first / run % layout.dims[axis];
    for (int64_t i = first; i < first + run; ++i)
      weights->floats[i] = sources[0]->floats[i] * factors[channel];
  }
  return {weights, bias};
}

bool is_on_integers(const BoundGraph& graph, const BoundNode& node) {
  return graph.values[node.inputs[0]].type.is_8_bit();
}

/// oneDNN 2.6 gives all post-ops of one algorithm the parameters of the first, so none may repeat.
bool append_activation(std::vector<FusedOp>& post_ops, const Activation& added) {
  const auto same = std::ranges::find_if(post_ops, [&](const FusedOp& op) {
    return op.kind == FusedOp::Kind::Activation && op.activation.kind == added.kind;
  });
  if (same == post_ops.end()) {
    post_ops.push_back({.activation = added});
    return true;
  }
  if (added.kind != Activation::Kind::Linear || same + 1 != post_ops.end()) return false;
  *same = FusedOp::linear(added.alpha * same->activation.alpha,
                          added.alpha * same->activation.beta + added.beta);
  return true;
}

bool absorb_norm(BoundGraph& graph, DerivedConstants& derived, BoundNode& conv,
                 const BoundNode& norm) {
  Lowering& lowering = *conv.op.onednn;
  if (!lowering.spec.is_convolution() || is_on_integers(graph, conv)) return false;
  const ValueId bias = conv.inputs.size() > 2 ? conv.inputs[2] : kNoValue;
  Tensors sources;
  for (const ValueId id :
       {conv.inputs[1], bias, norm.inputs[1], norm.inputs[2], norm.inputs[3], norm.inputs[4]}) {
    if (id != kNoValue && !graph.values[id].is_constant) return false;
    sources.push_back(id != kNoValue ? graph.values[id].data : nullptr);
  }
  if (!lowering.spec.post_ops.empty()) return false;
  const Operand& weights = lowering.operands[1];
  const bool grouped = weights.dims.size() > sources[0]->type.dims.size();
  const float epsilon = norm.op.onednn->spec.epsilon;
  const Tensors& folded = derived.get(
      norm.origin, sources, [&] { return fold_norm(sources, weights, grouped, epsilon); });
  conv.inputs = {conv.inputs[0], graph.add_constant(folded[0]), graph.add_constant(folded[1])};
  if (bias == kNoValue) lowering.operands.push_back({2, Operand::Role::Bias});
  return true;
}

/// `other` as a second input of the primitive's result; empty if the fast kernels cannot take it.
std::optional<Dims> fused_operand_dims(const BoundGraph& graph, const BoundNode& node,
                                       ValueId other) {
  const Lowering& lowering = *node.op.onednn;
  const Dims& dims = node.op.outputs[0].dims;
  const Dims& result = lowering.result.empty() ? dims : lowering.result;
  const TensorType& type = graph.values[other].type;
  const Dims given = with_rank(type.dims, dims.size());
  Dims fused(result.size(), 1);
  if (!lowering.result_strides.empty()) return std::nullopt;
  if (type.count() == 1) return fused;
  const bool is_linear_layer = lowering.spec.is_product() && result.size() == 2;
  if (is_linear_layer && given == dims) return result;
  fused[1] = result[1];
  const bool is_per_channel =
      type.count() == result[1] &&
      (is_linear_layer ? given.back() == result[1]
                       : lowering.spec.is_convolution() && given[1] == result[1]);
  return is_per_channel ? std::optional(fused) : std::nullopt;
}

bool absorb_arithmetic(const BoundGraph& graph, BoundNode& node, Kind kind, ValueId other) {
  Lowering& lowering = *node.op.onednn;
  auto& post_ops = lowering.spec.post_ops;
  const bool takes_integers = is_on_integers(graph, node);
  // The fast kernels take the sum only as their first post-op.
  if (kind == Kind::Add && post_ops.empty() && lowering.spec.kind == Kind::Convolution &&
      graph.values[other].type.dims == node.op.outputs[0].dims) {
    node.residual = other;
    post_ops.push_back({FusedOp::Kind::Sum});
    return true;
  }
  if (lowering.spec.is_convolution() && !takes_integers) return false;
  if (const auto constant = graph.constant_scalar(other); constant && std::isnormal(*constant)) {
    const float factor = kind == Kind::Add ? 1 : kind == Kind::Divide ? 1 / *constant : *constant;
    return append_activation(post_ops,
                             {Activation::Kind::Linear, factor, kind == Kind::Add ? *constant : 0});
  }
  const auto dims = kind != Kind::Divide ? fused_operand_dims(graph, node, other) : std::nullopt;
  if (!dims) return false;
  if (kind == Kind::Add && post_ops.empty() && lowering.operands.size() == 2 && !takes_integers &&
      *dims == Dims{1, lowering.result[1]}) {
    node.add_operand(other, Role::Bias,
                     lowering.spec.kind == Kind::MatMul ? *dims : Dims{dims->back()});
    return true;
  }
  post_ops.push_back({kind == Kind::Add ? FusedOp::Kind::Add : FusedOp::Kind::Multiply});
  node.add_operand(other, Role::Fused, *dims);
  return true;
}

/// Whether a product can write its result under the next node's sizes, or in its order.
bool absorb_movement(BoundNode& node, const BoundNode& next) {
  Lowering& lowering = *node.op.onednn;
  if (!lowering.spec.is_product()) return false;
  if (next.op.is_view) return true;
  const Lowering* transposition = next.lowered_as(Kind::Transposition);
  if (transposition == nullptr || lowering.result.size() < 3 || !lowering.result_strides.empty() ||
      transposition->result != lowering.result || transposition->result_strides.back() != 1)
    return false;
  lowering.result_strides = transposition->result_strides;
  return true;
}

bool absorb(BoundGraph& graph, DerivedConstants& derived, BoundNode& node, const BoundNode& next) {
  constexpr size_t kMostPostOps = 8;
  Lowering& lowering = *node.op.onednn;
  auto& post_ops = lowering.spec.post_ops;
  const bool reads_it_first = next.inputs[0] == node.outputs[0];
  if (lowering.spec.is_product() && lowering.result.empty())
    lowering.result = node.op.outputs[0].dims;
  if (reads_it_first && absorb_movement(node, next)) return true;
  if (!next.op.onednn || next.op.onednn->spec.is_backward() || post_ops.size() >= kMostPostOps ||
      next.op.outputs[0].dims != node.op.outputs[0].dims || !node.op.outputs[0].is_float())
    return false;
  if (const auto result = quantizing_of(graph, next)) {
    return is_on_integers(graph, node) && node.residual == kNoValue &&
           append_activation(post_ops,
                             {Activation::Kind::Linear, 1 / result->scale, result->zero_point});
  }
  const PrimitiveSpec& spec = next.op.onednn->spec;
  if (spec.kind == Kind::BatchNorm)
    return reads_it_first && absorb_norm(graph, derived, node, next);
  if (spec.kind == Kind::Eltwise)
    return reads_it_first && append_activation(post_ops, spec.activation);
  const bool is_arithmetic = spec.kind == Kind::Add || spec.kind == Kind::Multiply ||
                             (spec.kind == Kind::Divide && reads_it_first);
  return is_arithmetic &&
         absorb_arithmetic(graph, node, spec.kind, next.inputs[reads_it_first ? 1 : 0]);
}

/// A fused ReLU's input is never written. Its output has the same sign, which is all that its
/// gradient needs; that holds for no other activation.
void read_relu_outputs(BoundGraph& graph) {
  std::set<ValueId> fusable;
  std::map<const Node*, ValueId> outputs;
  for (BoundNode& node : graph.nodes) {
    if (!node.op.onednn) continue;
    const PrimitiveSpec& spec = node.op.onednn->spec;
    if (spec.is_convolution() || spec.kind == Kind::Add) fusable.insert(node.outputs[0]);
    if (spec.kind != Kind::Eltwise || spec.activation.kind != Activation::Kind::Relu ||
        spec.activation.alpha < 0)
      continue;
    if (!spec.is_backward() && fusable.contains(node.inputs[0]))
      outputs[node.origin] = node.outputs[0];
    if (spec.is_backward() && outputs.contains(node.origin)) node.inputs[1] = outputs[node.origin];
  }
}

}  // namespace

void fuse(BoundGraph& graph, DerivedConstants& derived, bool is_trained) {
  read_relu_outputs(graph);
  if (!is_trained) {
    gather_layer_norms(graph);
    gather_activations(graph);
    drop_conversion_pairs(graph);
    fold_into_products(graph);
  }
  const auto readers = graph.readers();
  std::vector<bool> moved_on(graph.nodes.size(), false);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    BoundNode& node = graph.nodes[i];
    const PrimitiveSpec* spec = node.op.onednn ? &node.op.onednn->spec : nullptr;
    if (spec == nullptr || spec->is_backward() ||
        !(is_trained ? spec->is_convolution() : spec->has_weights()))
      continue;
    const std::vector<size_t>& followers = readers[node.outputs[0]];
    if (followers.size() != 1 || followers[0] == graph.nodes.size()) continue;
    BoundNode& next = graph.nodes[followers[0]];
    if (!absorb(graph, derived, node, next)) continue;
    // It takes its follower's place, where a residual is ready, and may absorb more from there.
    node.outputs = next.outputs;
    node.op.outputs = next.op.outputs;
    node.is_fused = true;
    next = std::move(node);
    moved_on[i] = true;
  }
  size_t index = 0;
  std::erase_if(graph.nodes, [&](const BoundNode&) { return moved_on[index++]; });
}

}  // namespace opscope::runner
