#include "profiler/runner/engine/int8.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "profiler/runner/ops/quantization.hpp"

namespace opscope::runner {
namespace {

using Conversion = BoundOp::Conversion;
using Kind = PrimitiveSpec::Kind;
using Role = Operand::Role;

constexpr float kSignedOffset = 128;

ValueId zero_point_of(const BoundNode& conversion) {
  return conversion.inputs.size() > 2 ? conversion.inputs[2] : kNoValue;
}

std::optional<Affine> constant_affine(const BoundGraph& graph, ValueId scale, ValueId zero_point) {
  const auto factor = graph.constant_scalar(scale);
  const auto zero = zero_point == kNoValue ? 0 : graph.constant_scalar(zero_point);
  return factor > 0 && zero ? std::optional(Affine{*factor, *zero}) : std::nullopt;
}

const Dequantized* integers_behind(const BoundGraph& graph, ValueId id) {
  const auto found = graph.dequantized.find(id);
  return found != graph.dequantized.end() && graph.values[found->second.integers].type.is_8_bit()
             ? &found->second
             : nullptr;
}

/// x86 multiplies unsigned by signed bytes, and a ReLU's result then has no zero point.
void make_activations_unsigned(BoundGraph& graph) {
  const auto readers = graph.readers();
  const auto converts = [&](size_t index, Conversion which) {
    if (index == graph.nodes.size()) return false;
    const BoundNode& node = graph.nodes[index];
    return node.op.conversion == which &&
           constant_affine(graph, node.inputs[1], zero_point_of(node));
  };
  const auto shift = [&](BoundNode& node, ElementType to) {
    const float zero = constant_affine(graph, node.inputs[1], zero_point_of(node))->zero_point;
    node.inputs = {node.inputs[0], node.inputs[1],
                   graph.add_constant(scalar(zero + kSignedOffset, ElementType::UInt8))};
    const bool is_on_onednn = node.op.onednn.has_value();
    const std::string why = node.op.why_not_onednn;
    node.op = requantization({&graph.values[node.inputs[0]], &graph.values[node.inputs[1]],
                              &graph.values[node.inputs[2]]},
                             to, 0);
    if (!is_on_onednn) node.op.onednn.reset(), node.op.why_not_onednn = why;
    graph.values[node.outputs[0]].type.element = to;
    if (to == ElementType::Float) graph.dequantized.at(node.outputs[0]).zero_point = node.inputs[2];
  };
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (!converts(i, Conversion::Quantize)) continue;
    const ValueId made = graph.nodes[i].outputs[0];
    const auto only_dequantizes = [&](size_t reader) {
      return converts(reader, Conversion::Dequantize) && graph.nodes[reader].inputs[0] == made;
    };
    if (graph.values[made].type.element != ElementType::Int8 ||
        !std::ranges::all_of(readers[made], only_dequantizes))
      continue;
    shift(graph.nodes[i], ElementType::UInt8);
    for (const size_t reader : readers[made]) shift(graph.nodes[reader], ElementType::Float);
  }
}

/// A product of integers is cast to floats at once, and the kernel can write those.
void skip_casts_back(BoundGraph& graph) {
  const auto makers = graph.makers();
  std::map<ValueId, ValueId> floats;
  for (BoundNode& node : graph.nodes) {
    for (ValueId& input : node.inputs) {
      if (floats.contains(input)) input = floats[input];
    }
    const BoundNode* maker =
        node.op.conversion == Conversion::ToFloats ? makers[node.inputs[0]] : nullptr;
    if (maker != nullptr && maker->op.conversion == Conversion::WholeToIntegers)
      floats[node.outputs[0]] = maker->inputs[0];
  }
}

/// A float holds whole numbers only up to 2^24. A larger sum that stays an integer is taken in
/// parts that fit.
void keep_large_sums_whole(BoundGraph& graph) {
  graph.drop_dead_nodes();
  const auto makers = graph.makers();
  for (BoundNode& node : graph.nodes) {
    if (node.op.conversion != Conversion::WholeToIntegers) continue;
    const BoundNode* maker = makers[node.inputs[0]];
    if (maker == nullptr || maker->op.terms_in_a_sum <= kMostExactTerms) continue;
    node.op = exact_integer_product(maker->op, graph.values[maker->inputs[0]].type);
    node.inputs = {maker->inputs[0], maker->inputs[1]};
  }
}

/// One convolution or product whose two operands were dequantized.
class Int8Layer {
 public:
  Int8Layer(BoundGraph& graph, BoundNode& node, const Dequantized& source,
            const Dequantized& weights)
      : graph_(&graph),
        node_(&node),
        lowering_(&*node.op.onednn),
        source_(source),
        weights_(weights),
        tensor_(graph.values[weights.integers].data) {
    const bool has_outputs_last = kind() == Kind::MatMul || !lowering_->operands[1].strides.empty();
    output_axis_ = has_outputs_last ? tensor_->type.dims.size() - 1 : 0;
  }

  /// Null if oneDNN has an exact int8 kernel for it.
  const char* obstacle(Int8Kernels kernels) const {
    const auto is_constant = [&](ValueId id) {
      return id == kNoValue || graph_->values[id].is_constant;
    };
    const auto is_single = [&](ValueId id) {
      return id == kNoValue || graph_->values[id].type.count() == 1;
    };
    if (kind() == Kind::Deconvolution) return "are transposed";
    if (kind() == Kind::MatMul && (tensor_->type.rank() != 2 || lowering_->result.size() != 2))
      return "have a batch of weights";
    if (!is_constant(source_.scale) || !is_single(source_.scale) || !is_single(source_.zero_point))
      return "have an input with no one constant scale";
    if (!is_constant(bias())) return "have a computed bias";
    if (!is_single(weights_.scale) && weights_.axis != output_axis_)
      return "have their weights' scales along the input channels";
    const std::vector<float> zeros = weights_zero_points();
    if (std::ranges::count(zeros, zeros[0]) != std::ssize(zeros) ||
        (zeros[0] != 0 && kind() != Kind::MatMul))
      return "have weights with zero points; quantize those as symmetric int8";
    if (kind() == Kind::InnerProduct && !is_constant(source_.zero_point))
      return "have a computed zero point";
    return kernels.saturate ? obstacle_without_vnni() : nullptr;
  }

  void lower(DerivedConstants& derived, Int8Kernels kernels) {
    const int64_t channels = tensor_->type.dims[output_axis_];
    const float weights_zero = weights_zero_points()[0];
    const SharedTensor weights = signed_weights(derived);
    auto scales = std::make_shared<Tensor>(*graph_->values[weights_.scale].data);
    for (float& scale : scales->floats) scale *= *graph_->constant_scalar(source_.scale);
    const auto source_zero =
        source_.zero_point == kNoValue ? 0 : graph_->constant_scalar(source_.zero_point);
    // A product has no padding, so a constant zero point is one more bias.
    const bool folds_zero =
        source_zero && *source_zero != 0 && weights_zero == 0 && lowering_->spec.is_product();
    const bool has_bias = bias() != kNoValue || folds_zero;
    auto sums = std::make_shared<Tensor>(TensorType{ElementType::Float, {channels}});
    const int64_t run = dense_strides(weights->type.dims)[output_axis_];
    for (int64_t i = 0; folds_zero && i < std::ssize(weights->floats); ++i)
      sums->floats[i / run % channels] += weights->floats[i];
    for (int64_t c = 0; c < channels; ++c) {
      const double scale = scales->floats[scales->floats.size() > 1 ? c : 0];
      const double own = bias() != kNoValue ? graph_->values[bias()].data->floats[c] : 0;
      const double whole = own - scale * source_zero.value_or(0) * sums->floats[c];
      sums->floats[c] =
          static_cast<float>(kernels.scale_their_bias && scale != 0 ? whole / scale : whole);
    }

    node_->inputs = {source_.integers, graph_->add_constant(weights)};
    lowering_->operands.resize(2);
    if (has_bias)
      node_->add_operand(graph_->add_constant(sums), Role::Bias,
                         kind() == Kind::MatMul ? Dims{1, channels} : Dims{channels});
    if (std::ranges::count(scales->floats, 1.0F) != std::ssize(scales->floats)) {
      lowering_->spec.multipliers = scales->floats;
      node_->add_operand(graph_->add_constant(scales), Role::Multiplier,
                         {std::ssize(scales->floats)});
    }
    if (source_zero != 0 && !folds_zero)
      node_->add_operand(source_.zero_point, Role::SourceZeroPoint, {1});
    if (weights_zero != 0)
      node_->add_operand(graph_->add_constant(scalar(weights_zero)), Role::WeightsZeroPoint, {1});
    node_->is_fused = true;
  }

 private:
  Kind kind() const { return lowering_->spec.kind; }
  ValueId bias() const {
    return lowering_->operands.size() > 2 ? node_->inputs[lowering_->operands[2].input] : kNoValue;
  }
  bool has_unsigned_weights() const { return tensor_->type.element == ElementType::UInt8; }

  /// Two products of an unsigned and a signed byte must fit in 16 bits. For a signed input, oneDNN
  /// sees to that by halving the weights, which loses their last bit.
  const char* obstacle_without_vnni() const {
    constexpr float kLargestSafeWeight = 64;
    if (graph_->values[source_.integers].type.element == ElementType::Int8)
      return "have a signed input, on which int8 kernels are exact only with VNNI";
    const float offset = has_unsigned_weights() ? kSignedOffset : 0;
    if (std::ranges::any_of(tensor_->floats,
                            [&](float w) { return std::abs(w - offset) > kLargestSafeWeight; }))
      return "have weights beyond 64, on which int8 kernels are exact only with VNNI; quantize "
             "with reduce_range=True";
    return nullptr;
  }

  /// Of the weights once they are signed.
  std::vector<float> weights_zero_points() const {
    std::vector<float> zeros = weights_.zero_point == kNoValue
                                   ? std::vector<float>{0}
                                   : graph_->values[weights_.zero_point].data->floats;
    for (float& zero : zeros) zero -= has_unsigned_weights() ? kSignedOffset : 0;
    return zeros;
  }

  SharedTensor signed_weights(DerivedConstants& derived) const {
    if (!has_unsigned_weights()) return tensor_;
    return derived.get(nullptr, {tensor_}, [&] {
      auto shifted = std::make_shared<Tensor>(*tensor_);
      shifted->type.element = ElementType::Int8;
      for (float& value : shifted->floats) value -= kSignedOffset;
      return Tensors{shifted};
    })[0];
  }

  BoundGraph* graph_;
  BoundNode* node_;
  Lowering* lowering_;
  Dequantized source_, weights_;
  SharedTensor tensor_;
  size_t output_axis_ = 0;
};

std::optional<Affine> dequantizing_of(const BoundGraph& graph, ValueId id) {
  const Dequantized* from = integers_behind(graph, id);
  return from != nullptr ? constant_affine(graph, from->scale, from->zero_point) : std::nullopt;
}

bool move_integers(BoundGraph& graph, BoundNode& node, const Affine& result, ElementType type) {
  const bool only_moves =
      node.op.is_view || node.lowered_as(Kind::MaxPool) || node.lowered_as(Kind::Transposition);
  if (!only_moves || dequantizing_of(graph, node.inputs[0]) != result) return false;
  const ValueId integers = graph.dequantized.at(node.inputs[0]).integers;
  if (graph.values[integers].type.element != type) return false;
  node.inputs[0] = integers;
  return true;
}

bool add_integers(BoundGraph& graph, BoundNode& node, const Affine& result) {
  if (!node.lowered_as(Kind::Add)) return false;
  const auto a = dequantizing_of(graph, node.inputs[0]), b = dequantizing_of(graph, node.inputs[1]);
  if (!a || !b || graph.values[node.inputs[0]].type.dims != graph.values[node.inputs[1]].type.dims)
    return false;
  PrimitiveSpec& spec = node.op.onednn->spec;
  spec.multipliers = {a->scale / result.scale, b->scale / result.scale};
  node.inputs = {graph.dequantized.at(node.inputs[0]).integers,
                 graph.dequantized.at(node.inputs[1]).integers};
  for (const float factor : spec.multipliers)
    node.add_operand(graph.add_constant(scalar(factor)), Role::Multiplier, {1});
  const float offset =
      result.zero_point - a->zero_point * spec.multipliers[0] - b->zero_point * spec.multipliers[1];
  if (offset != 0) spec.post_ops.push_back(FusedOp::linear(1, offset));
  return node.is_fused = true;
}

}  // namespace

std::optional<Affine> quantizing_of(const BoundGraph& graph, const BoundNode& node) {
  if (node.op.conversion != Conversion::Quantize || !node.op.onednn) return std::nullopt;
  return constant_affine(graph, node.inputs[1], zero_point_of(node));
}

void use_int8_kernels(BoundGraph& graph, DerivedConstants& derived, Int8Kernels kernels) {
  if (graph.dequantized.empty()) return;
  make_activations_unsigned(graph);
  skip_casts_back(graph);
  keep_large_sums_whole(graph);
  graph.drop_dead_nodes();
  for (BoundNode& node : graph.nodes) {
    if (!node.op.onednn || !node.op.onednn->spec.has_weights()) continue;
    const Dequantized *source = integers_behind(graph, node.inputs[0]),
                      *weights = integers_behind(graph, node.inputs[1]);
    if (source == nullptr || weights == nullptr || !graph.values[node.inputs[1]].is_constant)
      continue;
    Int8Layer layer(graph, node, *source, *weights);
    if (const char* why = layer.obstacle(kernels)) {
      graph.warnings.insert(
          fmt::format("some quantized {} nodes run on floats, because they {}", node.type, why));
    } else {
      layer.lower(derived, kernels);
    }
  }
  graph.drop_dead_nodes();
}

void drop_conversion_pairs(BoundGraph& graph) {
  const auto makers = graph.makers();
  const auto readers = graph.readers();
  for (BoundNode& quantizer : graph.nodes) {
    const auto result = quantizing_of(graph, quantizer);
    BoundNode* node = result ? makers[quantizer.inputs[0]] : nullptr;
    if (node == nullptr || node->outputs.size() != 1 || readers[node->outputs[0]].size() != 1)
      continue;
    const ElementType type = quantizer.op.outputs[0].element;
    if (!move_integers(graph, *node, *result, type) && !add_integers(graph, *node, *result))
      continue;
    node->op.outputs[0].element = type;
    node->outputs = std::exchange(quantizer.outputs, {});
  }
  graph.drop_dead_nodes();
}

}  // namespace opscope::runner
