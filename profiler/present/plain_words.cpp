#include "profiler/present/plain_words.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "traces/model/problem_shape.hpp"
#include "traces/support/text.hpp"

namespace opscope::present {

std::string in_plain_words(const Descriptor& d, Naming naming) {
  const TensorDesc* source = d.source();
  const TensorDesc* result = d.destination();
  std::string kind = d.kind.text;
  std::ranges::replace(kind, '_', ' ');
  if (source == nullptr || source->dims.empty()) return fmt::format("{} {}", kind, d.shape);
  const auto tensor = [&](const TensorDesc& t) {
    return fmt::format("{} {} in {}", to_string(t.dims), t.type.text, familiar_name(d, t, naming));
  };
  const Dims kernel = spatial_sizes(d.shape, 'k');
  std::string text = (kernel.empty() ? "" : to_string(kernel) + " ") + kind;
  if (d.is_backward) text += " (" + d.propagation.text + ")";
  if (!d.auxiliary.algorithm.empty() && !d.is_convolution())
    text += " (" + d.auxiliary.algorithm + ")";
  if (const Dims strides = spatial_sizes(d.shape, 's'); element_count(strides) > 1)
    text += ", stride " + to_string(strides) + ",";
  if (d.size("g").value_or(1) > 1) text += fmt::format(" in {} groups", d.size("g").value_or(1));
  text += " of " + tensor(*source);
  if (result != nullptr && result != source && !result->dims.empty())
    text += ", giving " + tensor(*result);
  if (!d.attributes.post_ops.empty()) text += ", with fused post-ops";
  return d.impl.text.empty() ? text : text + "; kernel " + d.impl.text;
}

std::string event_name(const Trace& trace, uint32_t event) {
  if (!is_primitive(trace.events.kind[event])) return trace.label(event).name;
  return (trace.events.kind[event] == EventKind::Creation ? "create " : "") +
         trace.descriptor(event).kind.text;
}

std::string describe_event(const Profile& profile, uint32_t event,
                           const std::vector<Naming>& namings) {
  const Trace& trace = profile.trace;
  const Event details = trace.events[event];
  std::string text = event_name(trace, event) + ", " + format_duration(details.duration_ms);
  if (details.cache != CacheState::Unknown)
    text += ", cache " + std::string(to_string(details.cache));
  if (const uint32_t layer = profile.nesting.layer_label(event); layer != kNone)
    text += ", in " + trace.labels[layer].layer;
  if (const Step* step = profile.steps.of(event)) text += ", step " + std::to_string(step->index);
  if (is_primitive(details.kind))
    return text + "\n" + in_plain_words(trace.descriptor(event), namings[details.subject]);
  const Label& label = trace.label(event);
  if (!label.source.empty()) text += ", called from " + label.source;
  const std::string inputs = to_string(label.inputs);
  return inputs.empty() ? text : text + "\non " + inputs;
}

std::string thread_name(const Trace& trace, uint32_t index) {
  const Thread& thread = trace.threads[index];
  if (!thread.tid) return "all threads";
  const auto& rank = trace.processes[thread.process].rank;
  return rank ? fmt::format("rank {}: {}", *rank, *thread.tid)
              : fmt::format("thread {}", *thread.tid);
}

}  // namespace opscope::present
