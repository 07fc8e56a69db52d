#include "profiler/runner/engine/bound_graph.hpp"

#include <algorithm>

namespace opscope::runner {
namespace {

using ValueIds = std::vector<ValueId>;

class Binder {
 public:
  Binder(const Graph& graph, DerivedConstants& derived, bool is_training)
      : graph_(&graph), derived_(&derived), is_training_(is_training) {}

  BoundGraph bind(const std::vector<Feed>& feeds) {
    bound_.origin = graph_;
    for (const Feed& feed : feeds) {
      bound_.inputs.push_back(bound_.values.size());
      bound_.values.push_back({.type = feed.tensor->type,
                               .data = feed.from_file ? feed.tensor : nullptr,
                               .is_model_input = true});
    }
    bound_.outputs = bind_nodes(*graph_, bound_.inputs, nullptr);
    for (const DeclaredTensor& output : graph_->outputs) bound_.output_names.push_back(output.name);
    bound_.drop_dead_nodes();
    return std::move(bound_);
  }

 private:
  /// `owner` is the node that these define, if they do. Gives the graph's outputs.
  ValueIds bind_nodes(const Graph& graph, ValueIds inputs, const Node* owner) {
    std::map<std::string, ValueId> ids;
    inputs.resize(graph.inputs.size(), kNoValue);
    for (size_t i = 0; i < inputs.size(); ++i) ids[graph.inputs[i].name] = inputs[i];
    for (const auto& [name, tensor] : graph.weights) ids[name] = bound_.add_constant(tensor);
    std::set<std::string> read;
    for (const Node& node : graph.nodes) {
      for (const std::string& name : node.inputs) {
        if (graph.weights.contains(name) && !read.insert(name).second)
          bound_.values[ids.at(name)].has_several_readers = true;
      }
    }
    for (const Node& node : graph.nodes) {
      ValueIds given;
      for (const std::string& name : node.inputs)
        given.push_back(name.empty() ? kNoValue : ids.at(name));
      const auto bind = [&] { return bind_node(node, given, owner != nullptr ? *owner : node); };
      const ValueIds made =
          owner != nullptr ? bind()
                           : in_context(fmt::format("node '{}' ({})", node.name, node.op), bind);
      for (size_t i = 0; i < std::min(made.size(), node.outputs.size()); ++i)
        ids[node.outputs[i]] = made[i];
    }
    for (const auto& [name, id] : ids) {
      if (id != kNoValue && &graph == graph_) bound_.values[id].name = name;
    }
    ValueIds outputs;
    for (const DeclaredTensor& output : graph.outputs) outputs.push_back(ids.at(output.name));
    return outputs;
  }

  /// `shown` is the model's node that this is, or is a part of.
  ValueIds bind_node(const Node& node, const ValueIds& inputs, const Node& shown) {
    std::vector<const KnownValue*> known;
    for (const ValueId id : inputs) known.push_back(id != kNoValue ? &bound_.values[id] : nullptr);
    std::optional<BoundOp> op = bound_now(node, known);
    if (op && op->body) return bind_nodes(*op->body, inputs, op->hides_body ? &shown : nullptr);
    std::vector<KnownValue> made;
    if (op) {
      made = results_of(*op, known, shown);
    } else {
      for (size_t i = node.unread_outputs; i < node.outputs.size(); ++i)
        made.push_back(
            {.type = {ElementType::Float, {0}}, .deferred = std::make_shared<SharedTensor>()});
      if (made.empty()) throw Error("it has no output");
      op = deferred_op(node, *graph_, known, made);
    }
    if (op->is_view) made[0].viewed = known[0]->viewed.value_or(inputs[0]);
    ValueIds outputs;
    for (const KnownValue& value : made) {
      outputs.push_back(bound_.values.size());
      bound_.values.push_back(value);
    }
    if (op->conversion == BoundOp::Conversion::Dequantize)
      bound_.dequantized[outputs[0]] = {
          inputs[0], inputs[1], inputs.size() > 2 ? inputs[2] : kNoValue, op->quantized_axis};
    if (!made[0].is_constant) {
      bound_.nodes.push_back({shown.op, shown.name, inputs, outputs, std::move(*op), &shown});
      bound_.nodes.back().is_inner = &shown != &node;
    }
    return outputs;
  }

  /// Empty if that must wait for the data.
  std::optional<BoundOp> bound_now(const Node& node, const std::vector<const KnownValue*>& inputs) {
    if (std::ranges::any_of(inputs,
                            [](const KnownValue* v) { return v != nullptr && v->deferred; }))
      return std::nullopt;
    try {
      OpContext context(node, *graph_, inputs, is_training_);
      BoundOp op = bind_op(node, context);
      bound_.warnings.insert(context.warnings.begin(), context.warnings.end());
      return op;
    } catch (const NeedsData&) {
      return std::nullopt;
    }
  }

  /// With their values, where those can be known before the model runs.
  std::vector<KnownValue> results_of(const BoundOp& op,
                                     const std::vector<const KnownValue*>& inputs,
                                     const Node& maker) {
    Tensors data;
    bool are_constant = true, are_known = true;
    for (const KnownValue* input : inputs) {
      data.push_back(input != nullptr ? input->data : nullptr);
      are_constant &= input == nullptr || input->is_constant;
      are_known &= input == nullptr || input->data;
    }
    const bool folds = op.constant || op.ignores_input_values || are_constant;
    // Shape arithmetic on inputs from a file runs as part of the model, and is known beforehand
    // too.
    const bool is_foreseen = are_known && !op.outputs[0].is_held_as_float() &&
                             op.outputs[0].count() <= std::ssize(inputs) * int64_t{kMostDimensions};
    Tensors results(op.outputs.size());
    if (folds && op.is_view && data[0]->type.dims == op.outputs[0].dims) {
      results = {data[0]};
    } else if (folds && !op.constant) {
      results = derived_->get(&maker, data, [&] { return evaluate(op, data); });
    } else if (folds || is_foreseen) {
      results = evaluate(op, data);
    }
    std::vector<KnownValue> values;
    for (size_t i = 0; i < results.size(); ++i)
      values.push_back({op.outputs[i], results[i], folds});
    return values;
  }

  const Graph* graph_;
  DerivedConstants* derived_;
  bool is_training_;
  BoundGraph bound_;
};

}  // namespace

ValueId BoundGraph::add_constant(SharedTensor tensor) {
  values.push_back({tensor->type, std::move(tensor), true});
  return values.size() - 1;
}

std::optional<float> BoundGraph::constant_scalar(ValueId id) const {
  const KnownValue& value = values[id];
  return value.is_constant && value.data->floats.size() == 1 ? std::optional(value.data->floats[0])
                                                             : std::nullopt;
}

std::vector<std::vector<size_t>> BoundGraph::readers() const {
  std::vector<std::vector<size_t>> readers(values.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const ValueId input : nodes[i].inputs) {
      if (input != kNoValue) readers[input].push_back(i);
    }
    if (nodes[i].residual != kNoValue) readers[nodes[i].residual].push_back(i);
  }
  for (const ValueId output : outputs) readers[output].push_back(nodes.size());
  return readers;
}

std::vector<BoundNode*> BoundGraph::makers() {
  std::vector<BoundNode*> makers(values.size());
  for (BoundNode& node : nodes) {
    for (const ValueId output : node.outputs) makers[output] = &node;
  }
  return makers;
}

void BoundGraph::drop_dead_nodes() {
  std::set<ValueId> needed(outputs.begin(), outputs.end());
  std::vector<BoundNode> live;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](ValueId id) { return needed.contains(id); }))
      continue;
    needed.insert(node->inputs.begin(), node->inputs.end());
    needed.insert(node->residual);
    live.push_back(std::move(*node));
  }
  nodes.assign(std::make_move_iterator(live.rbegin()), std::make_move_iterator(live.rend()));
}

const Tensors& DerivedConstants::get(const Node* maker, const Tensors& sources,
                                     const std::function<Tensors()>& make) {
  const auto found = made_.find({maker, sources});
  return found != made_.end() ? found->second : made_[{maker, sources}] = make();
}

BoundGraph bind_graph(const Graph& graph, const std::vector<Feed>& feeds, DerivedConstants& derived,
                      bool is_training) {
  return Binder(graph, derived, is_training).bind(feeds);
}

}  // namespace opscope::runner
