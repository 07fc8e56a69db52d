#include "profiler/runner/engine/compiler.hpp"

#include <algorithm>

#include "profiler/runner/engine/empty_tensors.hpp"
#include "profiler/runner/engine/fusion.hpp"
#include "profiler/runner/engine/int8.hpp"
#include "profiler/runner/engine/layout_requests.hpp"
#include "profiler/runner/engine/library.hpp"

namespace opscope::runner {
namespace {

using Policy = Settings::Layout;
using Role = Operand::Role;

class Compiler {
 public:
  Compiler(const BoundGraph& graph, const Settings& settings, Device& device,
           const Choices& choices)
      : choices_(&choices),
        graph_(&graph),
        settings_(&settings),
        device_(&device),
        readers_(graph.readers()),
        values_(graph, settings, device, *program_),
        layouts_(graph, values_, settings, device.engine) {}

  std::unique_ptr<Program> compile(const std::vector<Feed>& feeds, Fallbacks& fallbacks) {
    for (size_t i = 0; i < feeds.size(); ++i) values_.place(graph_->inputs[i], feeds[i].tensor);
    for (ValueId id = 0; id < graph_->values.size(); ++id) {
      const KnownValue& value = graph_->values[id];
      if ((value.is_constant || value.is_variable) && !readers_[id].empty())
        values_.place(id, value.data);
    }
    for (position_ = 0; position_ < graph_->nodes.size(); ++position_) {
      const BoundNode& node = graph_->nodes[position_];
      instruction_ = {
          .op = node.type, .layer = node.layer, .stage = node.stage, .continues_op = node.is_inner};
      in_context(fmt::format("node '{}' ({})", node.layer, node.type),
                 [&] { add_node(node, fallbacks); });
      instruction_.reads = values_.take_reads();
      for (const ValueId id : node.outputs) {
        if (!node.op.is_view)
          instruction_.produced.push_back(
              {id, type_of(id), values_.own(id), graph_->values[id].viewed.value_or(id)});
      }
      program_->add_instruction(std::move(instruction_));
    }
    for (size_t i = 0; i < graph_->outputs.size(); ++i) {
      const size_t calls = program_->calls.size();
      program_->outputs.emplace_back(values_.plain(graph_->outputs[i]).storage,
                                     graph_->values[graph_->outputs[i]]);
      if (program_->calls.size() > calls)
        program_->add_instruction({"Output", graph_->output_names[i]});
    }
    program_->output_reads = values_.take_reads();
    return std::move(program_);
  }

 private:
  const TensorType& type_of(ValueId id) const { return graph_->values[id].type; }

  void add_node(const BoundNode& node, Fallbacks& fallbacks) {
    if (node.op.is_view) return values_.define_view(node.outputs[0], node.inputs[0]);
    // A reorder would first have to narrow what a reference kernel left as floats.
    if (node.op.conversion == BoundOp::Conversion::Dequantize && node.op.onednn &&
        values_.own(node.inputs[0]).desc == plain_for(type_of(node.inputs[0])))
      return add_reference(node);
    std::string why = node.op.why_not_onednn;
    const bool lacks_forward =
        node.op.onednn && node.op.onednn->spec.is_backward() && !requested_.contains(node.origin);
    if (lacks_forward && node.op.onednn->spec.kind == PrimitiveSpec::Kind::Eltwise) {
      // It was fused, and its gradient follows the layout of what it reads.
      const Desc source = layouts_.offered(node, node.op.onednn->operands.back());
      requested_[node.origin] = {{{DNNL_ARG_SRC, source}}, source};
    }
    if (lacks_forward && !requested_.contains(node.origin)) {
      why = "oneDNN did not run its forward pass";
    } else if (node.op.onednn) {
      try {
        return add_primitive(node, *node.op.onednn);
      } catch (const dnnl::error&) {
        if (node.is_fused)
          throw Error(
              "oneDNN cannot run it fused or in int8; try --fuse off, or --reference-ops {}",
              node.origin->op);
        why = "oneDNN has no implementation for these sizes";
      }
    }
    if (!why.empty()) fallbacks[{node.type, why}].insert(node.origin);
    add_reference(node);
  }

  void add_reference(const BoundNode& node) {
    std::vector<const TensorType*> input_types;
    for (const ValueId input : node.inputs)
      input_types.push_back(input == kNoValue ? nullptr : &type_of(input));
    std::vector<TensorType> output_types;
    for (const ValueId output : node.outputs) output_types.push_back(type_of(output));
    // A kernel can still refuse its data, such as an index out of range.
    const auto checked = [kernel = reference_kernel(node.op, input_types, output_types),
                          place = fmt::format("{}: node '{}' ({})", graph_->origin->name,
                                              node.layer, node.type)](const Io& io) {
      in_context(place, [&] { kernel(io); });
    };
    Call call{.kernel = checked, .input_count = node.inputs.size()};
    for (const ValueId input : node.inputs)
      call.arguments.emplace_back(0, input == kNoValue ? Placed() : values_.plain(input));
    for (const ValueId output : node.outputs) {
      values_.define(output,
                     {program_->add_storage(type_of(output).bytes()), plain_for(type_of(output))});
      call.arguments.emplace_back(0, values_.own(output));
    }
    program_->add_call(std::move(call));
  }

  RequestedLayouts choose(const BoundNode& node, const Lowering& lowering) const {
    if (lowering.spec.is_backward()) return requested_.at(node.origin);
    return choices_->contains(position_) ? choices_->at(position_) : layouts_.choose(node);
  }

  Placed argument(ValueId id, const Operand& operand, const Desc& desc) {
    if (operand.role >= Role::Divisor) return values_.parameter(id, operand.role);
    if (!layouts_.is_reshaped(id, operand)) return values_.in_layout(id, desc);
    const KnownValue& value = graph_->values[id];
    // Several readers then share one change of type.
    const bool retypes_first = !value.is_constant && !values_.own(id).desc.is_zero();
    const Placed held = retypes_first
                            ? values_.in_layout(id, plain_desc(value.type.dims, stored_type(desc)))
                            : values_.dense(id);
    const StoredType type = held.desc.is_zero() ? StoredType::f32 : stored_type(held.desc);
    return values_.converted({held.storage, layouts_.dense(id, operand, type)}, desc,
                             value.is_constant);
  }

  void add_primitive(const BoundNode& node, const Lowering& lowering) {
    const PrimitiveSpec& spec = lowering.spec;
    RequestedLayouts requested = choose(node, lowering);
    Call call{.describe = [engine = device_->engine, spec, inputs = requested.inputs,
                           result = requested.result] {
      return describe_primitive(engine, spec, inputs, result);
    }};
    const dnnl::primitive_desc_base primitive = call.describe();
    const auto needed = [&](ValueId id, const Operand& operand, int number) {
      if (operand.role == Role::Fused)
        return std::ranges::find(requested.inputs, number, &Argument::number)->desc;
      return operand.has_layout_to_choose() ? chosen_desc(primitive, number)
                                            : layouts_.dense(id, operand, StoredType::f32);
    };
    std::vector<int> numbers = argument_numbers(spec, lowering.operands);
    for (size_t i = 0; i < numbers.size(); ++i) {
      const Operand& operand = lowering.operands[i];
      const ValueId id = node.inputs[operand.input];
      call.arguments.emplace_back(numbers[i],
                                  argument(id, operand, needed(id, operand, numbers[i])));
    }
    std::vector<Operand> results = lowering.further_results;
    if (!spec.is_backward())
      results.insert(results.begin(),
                     {0, Role::Destination, lowering.result, lowering.result_strides});
    numbers = argument_numbers(spec, results);
    std::vector<Placed> made;
    for (size_t i = 0; i < numbers.size(); ++i) {
      const Desc desc = needed(node.outputs[results[i].input], results[i], numbers[i]);
      made.push_back(node.residual != kNoValue ? accumulator(node, desc) : program_->fresh(desc));
      call.arguments.emplace_back(numbers[i], made.back());
    }
    if (const Desc workspace = primitive.workspace_desc(); workspace.get_size() > 0) {
      if (!spec.is_backward()) requested.workspace = program_->fresh(workspace);
      call.arguments.emplace_back(DNNL_ARG_WORKSPACE, requested.workspace);
    }
    program_->add_primitive(std::move(call), primitive);
    for (size_t i = 0; i < results.size(); ++i) define_result(node, results[i], made[i]);
    instruction_.requested = requested;
    instruction_.impl = primitive.impl_info_str();
    if (spec.pass != PrimitiveSpec::Pass::Training) return;
    if (!spec.has_weights()) requested.result = made[0].desc;
    requested_[node.origin] = requested;
  }

  void define_result(const BoundNode& node, const Operand& result, const Placed& made) {
    const ValueId id = node.outputs[result.input];
    const bool stays = settings_->layout != Policy::Eager && result.role != Role::Weights &&
                       !layouts_.is_reshaped(id, result);
    // A concat gives an axis of size 1 any stride, and the next kernel might not know the layout
    // then.
    const Desc plain = plain_desc(dims_of(made.desc), stored_type(made.desc));
    const bool is_respelled = node.lowered_as(PrimitiveSpec::Kind::Concat) && made.desc == plain;
    if (stays) return values_.define(id, {made.storage, is_respelled ? plain : made.desc});
    // A scalar has no descriptor to tell its type by.
    const bool is_scalar = type_of(id).dims.empty();
    const StoredType type = is_scalar ? StoredType::f32 : stored_type(made.desc);
    values_.define(id, {values_.converted(made, layouts_.dense(id, result, type)).storage,
                        is_scalar ? Desc() : plain_desc(type_of(id).dims, type)});
  }

  /// A fused add overwrites its residual, so it gets a copy unless nothing will read that again.
  Placed accumulator(const BoundNode& node, const Desc& desc) {
    const ValueId id = node.residual;
    const bool is_spent = values_.owns_storage(id) && readers_[id].back() == position_ &&
                          std::ranges::count(readers_[id], position_) == 1;
    return is_spent ? values_.in_layout(id, desc)
                    : program_->add_reorder(*device_, values_.own(id), program_->fresh(desc));
  }

  const Choices* choices_;
  const BoundGraph* graph_;
  const Settings* settings_;
  Device* device_;
  std::unique_ptr<Program> program_ = std::make_unique<Program>();
  std::vector<std::vector<size_t>> readers_;
  Placement values_;
  LayoutRequests layouts_;
  std::map<const Node*, RequestedLayouts> requested_;
  size_t position_ = 0;
  Instruction instruction_;  ///< of the node at that position
};

/// An empty reason marks an op that nobody expected on oneDNN.
void choose_backends(BoundGraph& graph, const Settings& settings) {
  for (BoundNode& node : graph.nodes) {
    if (node.op.is_deferred) continue;
    const auto is_empty = [&](ValueId id) {
      return id != kNoValue && graph.values[id].type.count() == 0;
    };
    const char* why = node.op.onednn ? missing_in_this_version(node.op.onednn->spec) : nullptr;
    const bool has_empty_operand =
        node.op.onednn &&
        std::ranges::any_of(node.op.onednn->operands, [&](const Operand& operand) {
          return is_empty(node.inputs[operand.input]);
        });
    constexpr int64_t kMostSpatialRank = 5;
    if (node.op.onednn && node.op.onednn->spec.is_spatial() &&
        node.op.outputs[0].rank() > kMostSpatialRank)
      why = "more than three spatial axes";
    if (has_empty_operand || std::ranges::any_of(node.outputs, is_empty)) why = "an empty tensor";
    if (settings.reference_ops.contains(node.origin->op)) why = "";
    if (why == nullptr) continue;
    node.op.onednn.reset();
    node.op.why_not_onednn = why;
  }
}

}  // namespace

std::unique_ptr<Program> compile(BoundGraph graph, const std::vector<Feed>& feeds,
                                 const Settings& settings, Device& device,
                                 DerivedConstants& derived, Fallbacks& fallbacks,
                                 const Choices& choices) {
  // The order matters. Both rewrites touch only ops that stay on oneDNN, and fusion must find the
  // int8 kernels in place, since it would otherwise merge the ops that they are recognised by.
  choose_backends(graph, settings);
  if (!settings.optimizer) use_int8_kernels(graph, derived, {kScalesBias, !has_exact_int8()});
  if (settings.fuses) fuse(graph, derived, settings.optimizer.has_value());
  auto program = Compiler(graph, settings, device, choices).compile(feeds, fallbacks);
  program->warnings = graph.warnings;
  return program;
}

}  // namespace opscope::runner
