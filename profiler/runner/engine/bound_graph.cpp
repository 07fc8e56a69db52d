#include "profiler/runner/engine/bound_graph.hpp"

#include <algorithm>

#include "profiler/runner/engine/empty_tensors.hpp"

namespace opscope::runner {
namespace {

DerivedConstants::Tensors evaluate(const BoundOp& op, const DerivedConstants::Tensors& inputs) {
  Io io;
  DerivedConstants::Tensors results;
  std::vector<const TensorType*> input_types;
  for (const SharedTensor& input : inputs) {
    io.inputs.push_back(input ? input->data() : nullptr);
    input_types.push_back(input ? &input->type : nullptr);
  }
  for (const TensorType& type : op.outputs) {
    auto result = std::make_shared<Tensor>(type);
    io.outputs.push_back(result->data());
    results.push_back(std::move(result));
  }
  reference_kernel(op, input_types, op.outputs)(io);
  return results;
}

class Binder {
 public:
  Binder(const Graph& graph, DerivedConstants& derived, bool is_training)
      : graph_(&graph), derived_(&derived), is_training_(is_training) {}

  BoundGraph bind(const std::vector<Feed>& feeds) {
    bound_.origin = graph_;
    for (size_t i = 0; i < feeds.size(); ++i) {
      ids_[graph_->inputs[i].name] = bound_.values.size();
      bound_.inputs.push_back(bound_.values.size());
      bound_.values.push_back(
          {feeds[i].tensor->type, feeds[i].from_file ? feeds[i].tensor : nullptr});
    }
    for (const auto& [name, tensor] : graph_->weights) ids_[name] = bound_.add_constant(tensor);
    for (const Node& node : graph_->nodes) {
      in_context(fmt::format("node '{}' ({})", node.name, node.op), [&] { bind_node(node); });
    }
    for (const DeclaredTensor& output : graph_->outputs) {
      bound_.outputs.push_back(ids_.at(output.name));
      bound_.output_names.push_back(output.name);
    }
    for (const auto& [name, id] : ids_) bound_.values[id].name = name;
    drop_dead_nodes();
    return std::move(bound_);
  }

 private:
  void bind_node(const Node& node) {
    if (node.outputs.empty() || node.outputs.front().empty()) throw Error("it has no output");
    std::vector<ValueId> inputs;
    std::vector<const KnownValue*> known;
    DerivedConstants::Tensors data;
    for (const std::string& name : node.inputs) {
      inputs.push_back(name.empty() ? kNoValue : ids_.at(name));
      known.push_back(name.empty() ? nullptr : &bound_.values[inputs.back()]);
      data.push_back(name.empty() ? nullptr : known.back()->data);
    }
    OpContext context(node, graph_->opset, known, is_training_);
    BoundOp op = all_ops().at(node.op)(context);
    context.check_all_read();
    if (node.outputs.size() > op.outputs.size())
      throw Error("it has {} outputs, and the op gives {}", node.outputs.size(), op.outputs.size());
    for (const TensorType& type : op.outputs) checked_count(type.dims);

    const auto all_inputs = [&](auto has) {
      return std::ranges::all_of(known,
                                 [&](const KnownValue* v) { return v == nullptr || has(*v); });
    };
    const bool folds =
        op.ignores_input_values || all_inputs([](const KnownValue& v) { return v.is_constant; });
    // Shape arithmetic on inputs from a file runs as part of the model, and is known beforehand
    // too.
    const bool is_foreseen =
        !op.outputs[0].is_float() &&
        op.outputs[0].count() <= std::ssize(known) * int64_t{kMostDimensions} &&
        all_inputs([](const KnownValue& v) { return v.data != nullptr; });
    DerivedConstants::Tensors results(op.outputs.size());
    if (folds && op.is_view && data[0]->type.dims == op.outputs[0].dims) {
      results = {data[0]};
    } else if (folds && node.op != "Shape") {
      results = derived_->get(&node, data, [&] { return evaluate(op, data); });
    } else if (folds || is_foreseen) {
      results = evaluate(op, data);
    }
    std::vector<ValueId> outputs;
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      outputs.push_back(bound_.values.size());
      if (i < node.outputs.size()) ids_[node.outputs[i]] = outputs.back();
      bound_.values.push_back({op.outputs[i], results[i], folds});
    }
    if (!folds) bound_.nodes.push_back({node.op, node.name, inputs, outputs, std::move(op), &node});
  }

  void drop_dead_nodes() {
    std::set<ValueId> needed(bound_.outputs.begin(), bound_.outputs.end());
    std::vector<BoundNode> live;
    for (auto node = bound_.nodes.rbegin(); node != bound_.nodes.rend(); ++node) {
      if (std::ranges::none_of(node->outputs, [&](ValueId id) { return needed.contains(id); }))
        continue;
      needed.insert(node->inputs.begin(), node->inputs.end());
      live.push_back(std::move(*node));
    }
    bound_.nodes.assign(std::make_move_iterator(live.rbegin()),
                        std::make_move_iterator(live.rend()));
  }

  const Graph* graph_;
  DerivedConstants* derived_;
  bool is_training_;
  BoundGraph bound_;
  std::map<std::string, ValueId> ids_;
};

}  // namespace

ValueId BoundGraph::add_constant(SharedTensor tensor) {
  values.push_back({tensor->type, std::move(tensor), true});
  return values.size() - 1;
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

const DerivedConstants::Tensors& DerivedConstants::get(const Node* maker, const Tensors& sources,
                                                       const std::function<Tensors()>& make) {
  const auto found = made_.find({maker, sources});
  return found != made_.end() ? found->second : made_[{maker, sources}] = make();
}

BoundGraph bind_graph(const Graph& graph, const std::vector<Feed>& feeds, DerivedConstants& derived,
                      bool is_training) {
  return Binder(graph, derived, is_training).bind(feeds);
}

}  // namespace opscope::runner
