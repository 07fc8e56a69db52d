#include "profiler/runner/engine/fusion.hpp"

#include <algorithm>
#include <cmath>

namespace opscope::runner {
namespace {

using Kind = PrimitiveSpec::Kind;
using Tensors = DerivedConstants::Tensors;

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

bool absorb_norm(BoundGraph& graph, DerivedConstants& derived, BoundNode& conv,
                 const BoundNode& norm) {
  Lowering& lowering = *conv.op.onednn;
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

bool absorb(BoundGraph& graph, DerivedConstants& derived, BoundNode& conv, const BoundNode& next) {
  if (!next.op.onednn || next.op.onednn->spec.is_backward() ||
      next.op.outputs[0].dims != conv.op.outputs[0].dims)
    return false;
  const PrimitiveSpec& spec = next.op.onednn->spec;
  auto& post_ops = conv.op.onednn->spec.post_ops;
  const bool reads_it_first = next.inputs[0] == conv.outputs[0];
  if (spec.kind == Kind::BatchNorm)
    return reads_it_first && absorb_norm(graph, derived, conv, next);
  if (spec.kind == Kind::Eltwise && reads_it_first) {
    post_ops.emplace_back(spec.activation);
    return true;
  }
  // The fast kernels take the sum only as their first post-op.
  if (spec.kind != Kind::Add || !post_ops.empty() || conv.op.onednn->spec.kind != Kind::Convolution)
    return false;
  const ValueId other = next.inputs[reads_it_first ? 1 : 0];
  if (graph.values[other].type.dims != conv.op.outputs[0].dims) return false;
  conv.residual = other;
  post_ops.emplace_back();
  return true;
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

void fuse(BoundGraph& graph, DerivedConstants& derived) {
  read_relu_outputs(graph);
  const auto readers = graph.readers();
  std::vector<bool> moved_on(graph.nodes.size(), false);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    BoundNode& conv = graph.nodes[i];
    if (!conv.op.onednn || !conv.op.onednn->spec.is_convolution() ||
        conv.op.onednn->spec.is_backward())
      continue;
    const std::vector<size_t>& followers = readers[conv.outputs[0]];
    if (followers.size() != 1 || followers[0] == graph.nodes.size()) continue;
    BoundNode& next = graph.nodes[followers[0]];
    if (!absorb(graph, derived, conv, next)) continue;
    // It takes its follower's place, where a residual is ready, and may absorb more from there.
    conv.outputs = next.outputs;
    conv.is_fused = true;
    next = std::move(conv);
    moved_on[i] = true;
  }
  size_t index = 0;
  std::erase_if(graph.nodes, [&](const BoundNode&) { return moved_on[index++]; });
}

}  // namespace opscope::runner
