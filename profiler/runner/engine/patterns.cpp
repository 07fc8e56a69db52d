#include "profiler/runner/engine/patterns.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "profiler/runner/ops/loops.hpp"

namespace opscope::runner {
namespace {

using Kind = PrimitiveSpec::Kind;
using Role = Operand::Role;
using Curve = Activation::Kind;
using Samples = std::vector<float>;

struct KnownCurve {
  const char* name;
  Activation activation;
  double (*gate)(double);  ///< the curve is x times this
};

constexpr KnownCurve kCurves[]{
    {"Gelu",
     {Curve::GeluErf},
     [](double x) { return (1 + std::erf(x / std::numbers::sqrt2)) / 2; }},
    {"Gelu",
     {Curve::GeluTanh},
     [](double x) {
       return (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
     }},
    {"Swish", {Curve::Swish, 1}, [](double x) { return 1 / (1 + std::exp(-x)); }},
    {"Swish", {Curve::Swish, 1.702F}, [](double x) { return 1 / (1 + std::exp(-1.702 * x)); }},
    {"HardSwish", {Curve::HardSwish, 1.0F / 6, 0.5F}, [](double x) {
       return std::clamp(x / 6 + 0.5, 0.0, 1.0);
     }}};

/// Dense where the curves bend, and far enough out to meet any clipping.
Samples sample_points() {
  Samples points;
  for (int i = -128; i <= 128; ++i) points.push_back(static_cast<float>(i) / 16);
  for (int power = -12; power <= 40; ++power)
    points.insert(points.end(), {std::ldexp(1.3F, power), std::ldexp(-1.3F, power)});
  return points;
}

bool follows(const KnownCurve& curve, const Samples& points, const Samples& values) {
  // The two GELUs differ by up to 5e-4.
  constexpr double kTolerance = 2e-6;
  return std::ranges::equal(points, values, [&](double x, double y) {
    return std::abs(y - x * curve.gate(x)) <= kTolerance * std::max({1.0, x, std::min(-x, 8.0)});
  });
}

/// Empty unless the node works element by element on sampled values and constants.
std::optional<Samples> sampled(const BoundGraph& graph, const BoundNode& node,
                               const std::map<ValueId, Samples>& known) {
  if (!node.op.per_element || node.is_fused || node.is_kept_off_onednn()) return std::nullopt;
  std::array<Samples, 2> operands;
  operands.fill(Samples(known.begin()->second.size()));
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const ValueId id = node.inputs[i];
    if (id == kNoValue) continue;
    const auto constant = graph.constant_scalar(id);
    if (!constant && !known.contains(id)) return std::nullopt;
    if (i < operands.size())
      operands[i] = constant ? Samples(operands[i].size(), *constant) : known.at(id);
  }
  std::ranges::transform(operands[0], operands[1], operands[0].begin(), node.op.per_element);
  return operands[0];
}

void replace(BoundNode& node, const char* type, std::vector<ValueId> inputs, Lowering lowering) {
  node.type = type;
  node.inputs = std::move(inputs);
  node.op.onednn = std::move(lowering);
  node.op.per_element = nullptr;
  node.is_fused = true;
}

/// Walks back from the last op of a layer normalization.
class NormMatcher {
 public:
  explicit NormMatcher(BoundGraph& graph) : graph_(&graph), makers_(graph.makers()) {}

  void try_at(BoundNode& shift) {
    const Dims& dims = shift.op.outputs[0].dims;
    if (!shift.lowered_as(Kind::Add) || shift.is_fused || dims.empty()) return;
    const auto is_row = [&](ValueId id) {
      return graph_->values[id].is_constant && graph_->values[id].type.dims == Dims{dims.back()};
    };
    const BoundNode* scale = made_by(&shift, 0, Kind::Multiply);
    const BoundNode* divide = made_by(scale, 0, Kind::Divide);
    const BoundNode* centre = made_by(divide, 0, Kind::Subtract);
    const BoundNode* root = made_by(divide, 1, Kind::Eltwise);
    const BoundNode* steady = made_by(root, 0, Kind::Add);
    const BoundNode* variance = mean_of_rows(steady, 0);
    const BoundNode* square = made_by(variance, 0, Kind::Eltwise);
    const BoundNode* mean = mean_of_rows(centre, 1);
    if (square == nullptr || mean == nullptr) return;
    const Activation& power = square->op.onednn->spec.activation;
    const auto epsilon = graph_->constant_scalar(steady->inputs[1]);
    const ValueId x = centre->inputs[0];
    if (power.kind != Curve::Pow || power.beta != 2 ||
        root->op.onednn->spec.activation.kind != Curve::Sqrt || !epsilon ||
        square->inputs[0] != centre->outputs[0] || mean->inputs[0] != x ||
        graph_->values[x].type.dims != dims || !is_row(scale->inputs[1]) ||
        !is_row(shift.inputs[1]))
      return;
    const Dims rows{product(dims, 0, dims.size() - 1), dims.back()};
    replace(shift, "LayerNormalization", {x, scale->inputs[1], shift.inputs[1]},
            {{.kind = Kind::LayerNorm, .epsilon = *epsilon},
             {{0, Role::Source, rows}, {1, Role::Scale, {rows[1]}}, {2, Role::Shift, {rows[1]}}},
             rows});
  }

 private:
  const BoundNode* made_by(const BoundNode* reader, size_t input, Kind kind) const {
    const BoundNode* maker = reader != nullptr ? makers_[reader->inputs[input]] : nullptr;
    return maker != nullptr && maker->lowered_as(kind) && !maker->is_fused ? maker : nullptr;
  }

  /// Of three axes, that is a global pool.
  const BoundNode* mean_of_rows(const BoundNode* reader, size_t input) const {
    for (const Kind kind : {Kind::Mean, Kind::AveragePool}) {
      const BoundNode* mean = made_by(reader, input, kind);
      if (mean == nullptr) continue;
      Dims kept = graph_->values[mean->inputs[0]].type.dims;
      const int64_t size = std::exchange(kept.back(), 1);
      const Window& window = mean->op.onednn->spec.window;
      if (mean->op.outputs[0].dims == kept &&
          (kind == Kind::Mean || (window.kernel == Dims{size} && window.pad_begin == Dims{0})))
        return mean;
    }
    return nullptr;
  }

  const BoundGraph* graph_;
  std::vector<BoundNode*> makers_;
};

/// A tensor that is read out of a dense one.
struct Strided {
  ValueId dense;
  Dims dims, strides;
  float factor = 1;

  /// False if that would take a copy.
  bool reshape(const Dims& to) {
    Dims made(to.size(), 1);
    size_t axis = dims.size();
    int64_t left = 1, stride = 1;  // of the run of memory that is being cut up
    for (size_t i = to.size(); i-- > 0;) {
      while (left % to[i] != 0) {
        if (axis == 0) return false;
        if (dims[--axis] == 1) continue;
        if (left == 1) stride = strides[axis];
        if (strides[axis] != stride * left) return false;
        left *= dims[axis];
      }
      made[i] = to[i] == 1 ? checked_count(to) : stride;
      stride *= to[i];
      left /= to[i];
    }
    dims = to;
    strides = made;
    return true;
  }
};

Strided read_through(const BoundGraph& graph, const std::vector<BoundNode*>& makers, ValueId id,
                     int depth = 0) {
  constexpr int kLongestChain = 16;
  const Dims& dims = graph.values[id].type.dims;
  const Strided itself{id, dims, dense_strides(dims)};
  const BoundNode* maker = depth < kLongestChain ? makers[id] : nullptr;
  if (maker == nullptr || maker->is_fused) return itself;
  const Lowering* transposition = maker->lowered_as(Kind::Transposition);
  const auto factor =
      maker->lowered_as(Kind::Multiply) ? graph.constant_scalar(maker->inputs[1]) : std::nullopt;
  if (transposition == nullptr && !factor && !maker->op.is_view) return itself;
  Strided read = read_through(graph, makers, maker->inputs[0], depth + 1);
  read.factor *= factor.value_or(1);
  if (transposition != nullptr) {
    // Its result has the axes in the order of their strides there.
    std::multimap<int64_t, std::pair<int64_t, int64_t>, std::greater<>> axes;
    for (size_t i = 0; i < dims.size(); ++i) {
      if (read.dims[i] > 1)
        axes.emplace(transposition->result_strides[i], std::pair(read.dims[i], read.strides[i]));
    }
    read.dims = read.strides = {};
    for (const auto& [order, axis] : axes)
      read.dims.push_back(axis.first), read.strides.push_back(axis.second);
  }
  return read.reshape(dims) ? read : itself;
}

}  // namespace

void gather_activations(BoundGraph& graph) {
  constexpr size_t kMostOps = 16;
  const Samples points = sample_points();
  const auto readers = graph.readers();
  for (ValueId x = 0; x < graph.values.size(); ++x) {
    // Each of these curves reads its input at least twice.
    if (readers[x].size() < 2 || !graph.values[x].type.is_float() || graph.values[x].is_constant)
      continue;
    std::map<ValueId, Samples> known{{x, points}};
    std::set<size_t> waiting(readers[x].begin(), readers[x].end());
    while (!waiting.empty() && *waiting.begin() < graph.nodes.size() && known.size() < kMostOps) {
      BoundNode& node = graph.nodes[waiting.extract(waiting.begin()).value()];
      const auto values = sampled(graph, node, known);
      if (!values || node.op.outputs[0].dims != graph.values[x].type.dims ||
          node.op.outputs[0].count() == 0)
        continue;
      const auto* curve = std::ranges::find_if(
          kCurves, [&](const KnownCurve& c) { return follows(c, points, *values); });
      const Dims dims = with_rank(node.op.outputs[0].dims, 1);
      if (curve != std::end(kCurves) && node.inputs.size() > 1)
        replace(node, curve->name, {x},
                {{.activation = curve->activation}, {{0, Role::Source, dims}}, dims});
      known[node.outputs[0]] = *values;
      waiting.insert(readers[node.outputs[0]].begin(), readers[node.outputs[0]].end());
    }
  }
  graph.drop_dead_nodes();
}

void gather_layer_norms(BoundGraph& graph) {
  NormMatcher matcher(graph);
  for (BoundNode& node : graph.nodes) matcher.try_at(node);
  graph.drop_dead_nodes();
}

void fold_into_products(BoundGraph& graph) {
  const auto makers = graph.makers();
  for (BoundNode& node : graph.nodes) {
    if (!node.lowered_as(Kind::MatMul) || node.is_fused || node.op.onednn->result.size() < 3)
      continue;
    float factor = 1;
    for (Operand& operand : node.op.onednn->operands) {
      Strided read = read_through(graph, makers, node.inputs[operand.input]);
      // A kernel needs the elements of either a row or a column side by side.
      if (read.dense == node.inputs[operand.input] || !read.reshape(operand.dims) ||
          std::min(read.strides.end()[-1], read.strides.end()[-2]) != 1)
        continue;
      node.inputs[operand.input] = read.dense;
      operand.strides = read.strides;
      factor *= read.factor;
      node.is_fused = true;
    }
    if (factor != 1) node.op.onednn->spec.post_ops.push_back(FusedOp::linear(factor, 0));
  }
  graph.drop_dead_nodes();
}

}  // namespace opscope::runner
