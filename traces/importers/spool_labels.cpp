#include "traces/importers/spool_labels.hpp"

#include "traces/frameworks/frameworks.hpp"
#include "traces/frameworks/pytorch.hpp"

namespace opscope::spool {

std::pair<EventKind, Label> label_span(SpanKind kind, Framework framework, const std::string& name,
                                       const std::string& layer) {
  if (kind != SpanKind::Op && is_profiler_step(name))
    return {EventKind::Step, {std::string(kProfilerStep)}};
  switch (kind) {
    case SpanKind::Op: {
      Label op{name, layer, name.ends_with("Grad")};
      const auto read = traits_of(framework).read_recorded_op;
      const EventKind event = read != nullptr ? read(op) : EventKind::Op;
      return {event, op};
    }
    case SpanKind::Pause: return {EventKind::Range, {std::string(kPausedRange)}};
    case SpanKind::Step: return {EventKind::Step, {name}};
    case SpanKind::Call: return {EventKind::Call, {name}};
    case SpanKind::StepMark: return {EventKind::StepMark, {name}};
    case SpanKind::Module: return {EventKind::Layer, {name, name}};
    case SpanKind::TorchFunction:
      return {is_torch_operator(name) ? EventKind::Op : EventKind::Range,
              {name, "", is_autograd_range(name)}};
    case SpanKind::TorchNode: return {EventKind::Range, {name, layer, true}};
    default: return {EventKind::Range, {name}};
  }
}

uint64_t ModelNumbers::number(uint32_t process, uint64_t name, uint64_t graph) {
  const auto owner = owners_.find(graph);
  if (owner == owners_.end()) return 1;
  std::map<uint64_t, uint64_t>& known = numbers_[{process, name}];
  return known.try_emplace(owner->second, known.size() + 1).first->second;
}

}  // namespace opscope::spool
