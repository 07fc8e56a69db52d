#include "profiler/runner/training/backward.hpp"

#include <algorithm>

#include "profiler/runner/training/loss.hpp"

namespace opscope::runner {
namespace {

using Kind = PrimitiveSpec::Kind;
using Pass = PrimitiveSpec::Pass;
using Role = Operand::Role;
using Stage = BoundNode::Stage;

/// oneDNN's backward primitive for a gradient, in terms of the gradient's own inputs and outputs.
Lowering lowered_backward(const BoundNode& node, const Gradient& gradient) {
  const Lowering& forward = *node.op.onednn;
  Lowering backward{forward.spec, {{0, Role::Destination, forward.result, {}, true}}};
  const bool for_weights = gradient.of.front() != 0;
  backward.spec.pass = for_weights ? Pass::BackwardWeights : Pass::BackwardData;
  // An activation's backward pass takes the forward input; only ReLU could do with the output.
  const bool reads_source =
      for_weights || forward.spec.kind == Kind::Eltwise || forward.spec.kind == Kind::BatchNorm;
  for (Operand operand : forward.operands) {
    if (const auto at = std::ranges::find(gradient.of, operand.input); at != gradient.of.end()) {
      backward.further_results.push_back({static_cast<size_t>(at - gradient.of.begin()),
                                          operand.role, operand.dims, operand.strides, true});
    }
    ++operand.input;
    if (operand.role == Role::Source    ? reads_source
        : operand.role == Role::Weights ? !for_weights
                                        : operand.role != Role::Bias)
      backward.operands.push_back(operand);
  }
  for (const Operand& statistic : forward.further_results)
    backward.operands.push_back({node.inputs.size() + statistic.input, statistic.role});
  return backward;
}

class Differentiator {
 public:
  Differentiator(BoundGraph& graph, Variables& variables)
      : graph_(&graph), variables_(&variables) {}

  std::shared_ptr<Tensor> add_loss() {
    static const Node cross_entropy{"SoftmaxCrossEntropy"}, squared_error{"SquaredError"};
    const ValueId output = graph_->outputs.front();
    const TensorType type = graph_->values[output].type;
    auto target = std::make_shared<Tensor>(target_type(type));
    graph_->values.push_back({target->type, target, false, "", true});
    const Node& origin = is_classified(type) ? cross_entropy : squared_error;
    const auto made = add_own(origin, origin.op, "loss", {output, graph_->values.size() - 1},
                              bind_loss(type), Stage::Forward);
    add_output(made[0], "loss");
    gradients_[output] = made[1];
    return target;
  }

  /// Marks the forward nodes, and follows each batch normalization with its running statistics.
  std::vector<BoundNode> prepare_forward(const Optimizer& optimizer) {
    static const Node statistics{"RunningStatistics"};
    std::vector<BoundNode> forward = std::exchange(graph_->nodes, {});
    for (ValueId id = 0; id < graph_->values.size(); ++id) {
      if (graph_->values[id].is_variable && variable(id).is_trained) trained_.insert(id);
    }
    if (trained_.empty()) throw Error("it has no weights to train");
    varying_ = trained_;
    for (BoundNode& node : forward) {
      if (node.op.onednn) node.op.onednn->spec.pass = Pass::Training;
      const bool varies =
          has_untrainable_weights(node) ||
          std::ranges::any_of(node.inputs, [&](ValueId id) { return varying_.contains(id); });
      for (const ValueId output : node.outputs) {
        if (varies && graph_->values[output].type.is_float()) varying_.insert(output);
      }
      graph_->nodes.push_back(node);
      if (!node.op.momentum || optimizer.kind == Optimizer::Kind::None) continue;
      add_own(statistics, node.type, node.layer, {node.outputs[1], node.outputs[2]},
              without_outputs(running_statistics_kernel(*node.op.momentum, variable(node.inputs[3]),
                                                        variable(node.inputs[4]))),
              Stage::Update);
    }
    return forward;
  }

  void add_backward(const BoundNode& node) {
    if (std::ranges::none_of(node.outputs, [&](ValueId id) {
          return gradients_.contains(id) && varying_.contains(id);
        }))
      return;
    const auto incoming = gradients_.find(node.outputs[0]);
    if (node.op.gradients.empty() || incoming == gradients_.end()) {
      throw Error(
          "node '{}' ({}) has no backward pass. Conv, ConvTranspose, BatchNormalization, Gemm, "
          "Add, the pools, ReduceMean, Relu, LeakyRelu, Clip, Sigmoid, Tanh, Softplus and ops that "
          "only reshape have one",
          node.layer, node.type);
    }
    std::vector<std::pair<ValueId, ValueId>> parts;
    for (const Gradient& gradient : node.op.gradients) {
      if (std::ranges::none_of(gradient.of,
                               [&](size_t i) { return varying_.contains(node.inputs[i]); }))
        continue;
      const auto made = add_gradient(node, gradient, incoming->second);
      for (size_t i = 0; i < made.size(); ++i)
        parts.emplace_back(node.inputs[gradient.of[i]], made[i]);
    }
    for (const auto& [value, part] : parts) accumulate(value, part, node.layer);
  }

  void add_updates(const Optimizer& optimizer) {
    static const Node adam{"Adam"}, sgd{"SGD"};
    const Node& origin = optimizer.kind == Optimizer::Kind::Adam ? adam : sgd;
    for (const ValueId id : trained_) {
      if (!gradients_.contains(id)) continue;
      const std::string name = graph_->values[id].name;
      add_output(gradients_[id], "gradient_" + name);
      if (optimizer.kind == Optimizer::Kind::None) continue;
      add_own(origin, origin.op, name, {gradients_[id]},
              without_outputs(update_kernel(optimizer, variable(id))), Stage::Update);
    }
  }

 private:
  /// To leave them as they are would profile another training than the model's.
  bool has_untrainable_weights(const BoundNode& node) const {
    return node.op.gradients.empty() && node.op.onednn &&
           std::ranges::any_of(node.op.onednn->operands, [&](const Operand& operand) {
             return operand.role != Role::Source &&
                    graph_->values[node.inputs[operand.input]].is_constant;
           });
  }

  Variable& variable(ValueId id) {
    const auto found = variables_->find(graph_->values[id].name);
    if (found == variables_->end())
      throw Error("the running statistic '{}' is not a constant", graph_->values[id].name);
    return found->second;
  }

  static BoundOp without_outputs(Kernel kernel) {
    BoundOp op = BoundOp::with_kernel({}, std::move(kernel));
    op.outputs.clear();
    return op;
  }

  void add_output(ValueId id, const std::string& name) {
    graph_->outputs.push_back(id);
    graph_->output_names.push_back(name);
  }

  std::vector<ValueId> add(BoundNode node) {
    for (const TensorType& type : node.op.outputs) {
      node.outputs.push_back(graph_->values.size());
      graph_->values.push_back({type});
    }
    return graph_->nodes.emplace_back(std::move(node)).outputs;
  }

  /// For work that no framework gives to oneDNN, and so is no fallback.
  std::vector<ValueId> add_own(const Node& origin, const std::string& type,
                               const std::string& layer, std::vector<ValueId> inputs, BoundOp op,
                               Stage stage) {
    op.why_not_onednn.clear();
    return add({.type = type,
                .layer = layer,
                .inputs = std::move(inputs),
                .op = std::move(op),
                .origin = &origin,
                .stage = stage});
  }

  std::vector<ValueId> add_gradient(const BoundNode& node, const Gradient& gradient,
                                    ValueId incoming) {
    const auto type_of = [&](size_t input) { return graph_->values[node.inputs[input]].type; };
    const bool is_of_weights = gradient.of.front() != 0 && !gradient.is_of_addend;
    BoundNode backward{.type = node.type + "Grad",
                       .layer = node.layer,
                       .inputs = {incoming},
                       .op = gradient.reference ? BoundOp({}, gradient.reference)
                                                : BoundOp::view(graph_->values[incoming].type,
                                                                type_of(gradient.of[0]).dims),
                       .origin = node.origin,
                       .stage = is_of_weights ? Stage::WeightGradient : Stage::InputGradient};
    if (!gradient.reference) return add(std::move(backward));
    backward.op.outputs.clear();
    for (const size_t input : gradient.of) backward.op.outputs.push_back(type_of(input));
    backward.op.why_not_onednn = node.op.why_not_onednn;
    if (gradient.is_of_addend) return add(std::move(backward));
    backward.inputs.insert(backward.inputs.end(), node.inputs.begin(), node.inputs.end());
    backward.inputs.insert(backward.inputs.end(), node.outputs.begin() + 1, node.outputs.end());
    if (node.op.onednn) backward.op.onednn = lowered_backward(node, gradient);
    return add(std::move(backward));
  }

  /// A value that several nodes read gets the sum of their gradients.
  void accumulate(ValueId value, ValueId part, const std::string& layer) {
    static const Node adding{"Add"};
    const auto [sum, is_first] = gradients_.try_emplace(value, part);
    if (is_first) return;
    OpContext context(adding, *graph_->origin,
                      {&graph_->values[sum->second], &graph_->values[part]});
    sum->second = add({.type = "AccumulateGrad",
                       .layer = layer,
                       .inputs = {sum->second, part},
                       .op = all_ops().at("Add")(context),
                       .origin = &adding,
                       .stage = Stage::InputGradient})[0];
  }

  BoundGraph* graph_;
  Variables* variables_;
  std::set<ValueId> trained_, varying_;  ///< the weights, and with them all that depends on them
  std::map<ValueId, ValueId> gradients_;
};

}  // namespace

std::shared_ptr<Tensor> add_training(BoundGraph& graph, Variables& variables,
                                     const Optimizer* optimizer) {
  adopt_variables(graph, variables);
  Differentiator differentiator(graph, variables);
  if (optimizer == nullptr) return differentiator.add_loss();
  const std::vector<BoundNode> forward = differentiator.prepare_forward(*optimizer);
  auto target = differentiator.add_loss();
  for (auto node = forward.rbegin(); node != forward.rend(); ++node)
    differentiator.add_backward(*node);
  differentiator.add_updates(*optimizer);
  return target;
}

}  // namespace opscope::runner
