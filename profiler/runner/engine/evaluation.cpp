#include "profiler/runner/engine/evaluation.hpp"

#include <cstring>

#include "profiler/runner/engine/empty_tensors.hpp"

namespace opscope::runner {
namespace {

Tensors run_node(const Node& node, const Graph& model, const Tensors& inputs) {
  std::vector<KnownValue> values;
  values.reserve(inputs.size());
  std::vector<const KnownValue*> known;
  for (const SharedTensor& input : inputs)
    known.push_back(input ? &values.emplace_back(KnownValue{input->type, input, true}) : nullptr);
  OpContext context(node, model, known);
  const BoundOp op = bind_op(node, context);
  if (!op.body) return evaluate(op, inputs);
  std::map<std::string, SharedTensor> scope = op.body->weights;
  for (size_t i = 0; i < std::min(inputs.size(), op.body->inputs.size()); ++i)
    scope[op.body->inputs[i].name] = inputs[i];
  for (const Node& inner : op.body->nodes) {
    Tensors given;
    for (const std::string& name : inner.inputs)
      given.push_back(name.empty() ? nullptr : scope[name]);
    const Tensors made = run_node(inner, model, given);
    for (size_t i = 0; i < std::min(made.size(), inner.outputs.size()); ++i)
      scope[inner.outputs[i]] = made[i];
  }
  Tensors results;
  for (const DeclaredTensor& output : op.body->outputs) results.push_back(scope.at(output.name));
  return results;
}

SharedTensor tensor_now(const KnownValue& value, const void* computed) {
  if (value.deferred) return *value.deferred;
  if (value.is_constant) return value.data;
  auto copy = std::make_shared<Tensor>(value.type);
  if (value.type.bytes() > 0) std::memcpy(copy->data(), computed, value.type.bytes());
  return copy;
}

}  // namespace

BoundOp bind_op(const Node& node, OpContext& context) {
  if (node.outputs.empty() || node.outputs.front().empty()) throw Error("it has no output");
  const auto known = all_ops().find(node.op);
  BoundOp op = (known != all_ops().end() ? known->second : inner_ops().at(node.op))(context);
  context.check_all_read();
  if (context.output_count() > op.outputs.size())
    throw Error("it has {} outputs, and the op gives {}", context.output_count(),
                op.outputs.size());
  for (const TensorType& type : op.outputs) checked_count(type.dims);
  return op;
}

Tensors evaluate(const BoundOp& op, const Tensors& inputs) {
  if (op.constant) return {op.constant};
  Io io;
  Tensors results;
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

BoundOp deferred_op(const Node& node, const Graph& model,
                    const std::vector<const KnownValue*>& inputs,
                    const std::vector<KnownValue>& outputs) {
  std::vector<std::optional<KnownValue>> values;
  for (const KnownValue* input : inputs)
    values.push_back(input != nullptr ? std::optional(*input) : std::nullopt);
  // By value, since the node of a definition does not outlast the binding.
  BoundOp op = BoundOp::with_kernel({}, [=, model = &model](const Io& io) {
    Tensors given;
    for (size_t i = 0; i < values.size(); ++i)
      given.push_back(values[i] ? tensor_now(*values[i], io.inputs[i]) : nullptr);
    const Tensors made = run_node(node, *model, given);
    for (size_t i = 0; i < outputs.size(); ++i) *outputs[i].deferred = made[i];
  });
  op.outputs.assign(outputs.size(), outputs.front().type);
  op.is_deferred = true;
  op.why_not_onednn = "sizes that depend on the data";
  return op;
}

}  // namespace opscope::runner
