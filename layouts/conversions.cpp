#include "layouts/conversions.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "layouts/activation_causes.hpp"
#include "layouts/layout.hpp"

namespace opscope {
namespace {

/// Without steps, only a count beyond any model's number of equal layers shows a loop.
constexpr uint64_t kMoreThanLayers = 100;

bool can_be_avoided(Cause cause) {
  return cause != Cause::Unknown && cause != Cause::ModelIo && cause != Cause::OneTimePacking;
}

const Port* output_port(const Dataflow& flow, uint32_t descriptor) {
  const auto& ports = flow.ports(descriptor);
  return !ports.empty() && ports.back().is_output ? &ports.back() : nullptr;
}

/// For a reorder with no link: the role that tensors of its sizes have elsewhere in the trace.
std::vector<Role> roles_by_size(const Trace& trace, const Dataflow& flow) {
  std::map<Dims, std::set<Role>> seen;
  for (uint32_t id = 0; id < trace.descriptors.size(); ++id) {
    for (const Port& port : flow.ports(id)) {
      if (port.role == Role::Weights || port.role == Role::Activation)
        seen[port.tensor->dims].insert(port.role);
    }
  }
  std::vector<Role> roles;
  for (const Descriptor& descriptor : trace.descriptors) {
    const TensorDesc* source = descriptor.source();
    const auto found =
        source != nullptr && source->dims.size() > 1 ? seen.find(source->dims) : seen.end();
    roles.push_back(found != seen.end() && found->second.size() == 1 ? *found->second.begin()
                                                                     : Role::Unknown);
  }
  return roles;
}

void assign_roles(const Trace& trace, const Dataflow& flow, std::vector<Conversion>& all) {
  const std::vector<Role> by_size = roles_by_size(trace, flow);
  const auto role_of = [&](uint32_t event) {
    const auto found = std::ranges::lower_bound(all, event, {}, &Conversion::event);
    return found != all.end() && found->event == event ? found->role : Role::Unknown;
  };
  // Backwards, so that a reorder which feeds another takes that one's role.
  for (auto it = all.rbegin(); it != all.rend(); ++it) {
    // Only a product's second input can be computed and still look like weights.
    const bool is_computed = it->produced_as != Role::Unknown && it->consumer != kNone &&
                             trace.descriptor(it->consumer).kind == PrimitiveKind::Matmul;
    it->role = it->consumed_as == Role::Unknown || is_computed ? it->produced_as : it->consumed_as;
    if (it->role == Role::Unknown && it->consumer != kNone) it->role = role_of(it->consumer);
    if (it->role == Role::Unknown) it->role = by_size[trace.events.subject[it->event]];
  }
}

/// Whether all that it does is swap the rows and the columns of plain matrices.
bool only_transposes(const Descriptor& reorder) {
  const TensorDesc *from = reorder.source(), *to = reorder.destination();
  if (!reorder.is_reorder || from == nullptr || to == nullptr || from->type != to->type ||
      reorder.attributes.has_scales || !reorder.attributes.post_ops.empty())
    return false;
  auto turned = Layout::parse(from->tag);
  const auto wanted = Layout::parse(to->tag);
  if (!turned || !wanted || turned->rank() < 2 || !turned->blocks.empty() ||
      turned->same_bytes(*wanted, from->dims))
    return false;
  std::iter_swap(turned->order.end() - 1, turned->order.end() - 2);
  return turned == wanted &&
         std::min(turned->order.end()[-1], turned->order.end()[-2]) + 2 == turned->rank();
}

bool is_beside_matmul(const Trace& trace, const Conversion& conversion) {
  return std::ranges::any_of(std::array{conversion.consumer, conversion.producer},
                             [&](uint32_t neighbour) {
                               return neighbour != kNone && trace.descriptor(neighbour).is_matmul();
                             });
}

/// A matmul reads either order of a matrix, so a transpose beside one is never forced on it. Others
/// are told by their op.
void mark_transposes(const Trace& trace, const Nesting& nesting, std::vector<Conversion>& all) {
  std::vector<bool> transposes;
  for (const Descriptor& descriptor : trace.descriptors)
    transposes.push_back(only_transposes(descriptor));
  for (Conversion& conversion : all) {
    if (conversion.cause == Cause::OneTimePacking) continue;
    const uint32_t op = nesting.op(conversion.event);
    if (op != kNone && trace.label(op).op_class() == OpClass::Transposition &&
        conversion.cause != Cause::TypeConversion) {
      conversion.cause = Cause::Transpose;
      conversion.culprit = conversion.event;
      if (conversion.role == Role::Weights) conversion.role = Role::Activation;
    }
    if (!transposes[trace.events.subject[conversion.event]]) continue;
    for (const uint32_t neighbour : {conversion.consumer, conversion.producer}) {
      if (neighbour == kNone || !trace.descriptor(neighbour).is_matmul()) continue;
      conversion.cause = Cause::Transpose;
      if (conversion.culprit != conversion.event) conversion.culprit = neighbour;
      break;
    }
  }
}

/// A change of type that is never undone is what the next kernel needs, as in dynamic quantization.
void keep_one_way_retyping(const Trace& trace, std::vector<Conversion>& all) {
  const auto types_of = [&](const Conversion& conversion) {
    const Descriptor& reorder = trace.descriptor(conversion.event);
    return std::pair(reorder.source()->type.value, reorder.destination()->type.value);
  };
  std::set<std::pair<DataType, DataType>> seen;
  for (const Conversion& conversion : all) {
    if (conversion.cause == Cause::TypeConversion) seen.insert(types_of(conversion));
  }
  for (Conversion& conversion : all) {
    if (conversion.cause != Cause::TypeConversion) continue;
    const auto [from, to] = types_of(conversion);
    conversion.is_avoidable = seen.contains({to, from});
  }
}

struct Recurrence {
  uint64_t count = 0, steps = 0;
  const Step* last_step = nullptr;
  bool same_source_twice = false;
};

class WeightCauses {
 public:
  WeightCauses(const Trace& trace, const Steps& steps, const Dataflow& flow,
               const std::vector<Conversion>& all)
      : trace_(&trace),
        steps_(&steps),
        flow_(&flow),
        uses_(flow.key_count(), 0),
        recurrences_(trace.descriptors.size()) {
    for (uint32_t event = 0; event < trace.events.size(); ++event) {
      if (trace.events.kind[event] != EventKind::Execution) continue;
      for (const Port& port : flow.ports(trace.events.subject[event]))
        uses_[port.key] += port.role == Role::Weights ? 1 : 0;
    }
    std::set<std::tuple<uint32_t, uint32_t, uint64_t>> sources;
    for (const Conversion& conversion : all) {
      if (conversion.role != Role::Weights) continue;
      const uint32_t descriptor = trace.events.subject[conversion.event];
      Recurrence& recurrence = recurrences_[descriptor];
      ++recurrence.count;
      const Step* step = steps.of(conversion.event);
      if (step != nullptr &&
          (recurrence.last_step == nullptr || step->index > recurrence.last_step->index)) {
        ++recurrence.steps;
        recurrence.last_step = step;
      }
      const BufferSet& buffers = trace.buffer_sets[trace.events.buffers[conversion.event]];
      if (steps.count() < 2 && !buffers.empty()) {
        recurrence.same_source_twice |=
            !sources
                 .emplace(trace.process_of(conversion.event), descriptor, buffers.front().address)
                 .second;
      }
    }
  }

  Cause of(const Conversion& conversion) const {
    const uint32_t id = trace_->events.subject[conversion.event];
    const Recurrence& recurrence = recurrences_[id];
    const Port* output = output_port(*flow_, id);
    const bool with_most_uses =
        output != nullptr && uses_[output->key] > 0 && 2 * recurrence.count > uses_[output->key];
    bool repeats =
        recurrence.steps >= 2 && (with_most_uses || 2 * recurrence.steps > steps_->count());
    if (steps_->count() < 2) {
      repeats =
          with_most_uses && (recurrence.same_source_twice || recurrence.count >= kMoreThanLayers);
      // One pass looks the same whether or not the result is kept.
      if (with_most_uses && !repeats) return Cause::Unknown;
    }
    if (!repeats || conversion.consumer == kNone)
      return steps_->is_steady(conversion.event) && repeats ? Cause::Repacked
                                                            : Cause::OneTimePacking;
    const Descriptor& reorder = trace_->descriptors[id];
    return is_blocked(*reorder.source()) && reorder.source()->tag != output->tensor->tag
               ? Cause::Mispacked
               : Cause::Repacked;
  }

 private:
  const Trace* trace_;
  const Steps* steps_;
  const Dataflow* flow_;
  std::vector<uint64_t> uses_;  ///< per key, as some primitive's weights
  std::vector<Recurrence> recurrences_;
};

}  // namespace

std::string_view to_string(Cause cause) {
  constexpr std::array kNames{"unknown",   "model-io",   "one-time-packing", "repacked",
                              "mispacked", "round-trip", "layout-break",     "type-conversion",
                              "copy",      "transpose"};
  return kNames.at(static_cast<size_t>(cause));
}

Conversions::Conversions(const Trace& trace, const Nesting& nesting, const Steps& steps) {
  is_training = std::ranges::any_of(trace.descriptors, [](const Descriptor& d) {
    return d.propagation == Propagation::BackwardWeights ||
           (d.kind == PrimitiveKind::Rnn && d.is_backward);
  });
  for (uint32_t event = 0; !is_training && nesting.has_ops() && event < trace.events.size();
       ++event) {
    is_training = !is_primitive(trace.events.kind[event]) &&
                  trace.label(event).op_class() == OpClass::GradientAccumulation;
  }
  const Dataflow flow(trace);
  all.reserve(flow.reorders().size());
  for (const ReorderLinks& links : flow.reorders()) all.push_back({links});
  assign_roles(trace, flow, all);
  const WeightCauses weights(trace, steps, flow, all);
  for (Conversion& conversion : all) {
    const bool has_op = nesting.op(conversion.event) != kNone;
    conversion.culprit = has_op                         ? conversion.event
                         : conversion.consumer != kNone ? conversion.consumer
                                                        : conversion.producer;
    if (conversion.role == Role::Weights) conversion.cause = weights.of(conversion);
  }
  explain_activations(trace, nesting, steps, flow, all);
  mark_transposes(trace, nesting, all);
  ops = find_conversion_ops(trace, nesting, steps);
  // A compiler's own node says more than the primitives do, which miss its other kernels.
  for (const ConversionOp& op : ops) {
    if (op.reorder == kNone || trace.label(op.op).op_class() != OpClass::LayoutConversion) continue;
    Conversion& inner = *std::ranges::lower_bound(all, op.reorder, {}, &Conversion::event);
    std::tie(inner.role, inner.cause, inner.is_exact) =
        std::tuple(Role::Activation, op.cause, op.is_exact);
    inner.culprit = op.culprit != kNone ? op.culprit : op.op;
  }
  for (Conversion& conversion : all) {
    conversion.is_avoidable =
        can_be_avoided(conversion.cause) && !(is_training && conversion.role == Role::Weights) &&
        (conversion.cause != Cause::Transpose || is_beside_matmul(trace, conversion));
  }
  keep_one_way_retyping(trace, all);
}

const ConversionOp* Conversions::op_around(const Nesting& nesting, uint32_t event) const {
  const uint32_t op = nesting.op(event);
  const auto found = std::ranges::lower_bound(ops, op, {}, &ConversionOp::op);
  return found != ops.end() && found->op == op ? &*found : nullptr;
}

std::string culprit_name(const Trace& trace, const Nesting& nesting, const Conversion& conversion) {
  if (conversion.culprit == kNone)
    return conversion.cause == Cause::LayoutBreak ? "(an op outside oneDNN)" : "";
  const uint32_t op = nesting.op(conversion.culprit);
  return op != kNone ? trace.label(op).name : trace.descriptor(conversion.culprit).kind.text;
}

}  // namespace opscope
