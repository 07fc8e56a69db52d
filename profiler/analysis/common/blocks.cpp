#include "profiler/analysis/common/blocks.hpp"

#include "traces/support/text.hpp"

namespace opscope {

std::string block_of(std::string_view layer, size_t depth) {
  const char separator = contains(layer, "/") ? '/' : '.';
  size_t end = 0;
  for (size_t part = 0; part < depth && end != std::string_view::npos; ++part)
    end = layer.find(separator, end + 1);
  return std::string(depth == 0 ? layer : layer.substr(0, end));
}

std::string parent_of(std::string_view layer) {
  const size_t end = layer.rfind(contains(layer, "/") ? '/' : '.');
  return std::string(layer.substr(0, end == std::string_view::npos ? 0 : end));
}

EventNames renamed_layers(const Profile& profile,
                          const std::function<std::string(const std::string&)>& rename) {
  const Trace& trace = profile.trace;
  EventNames result{{std::string(kNoLayer)}};
  for (const Label& label : trace.labels)
    result.names.push_back(label.layer.empty() ? "" : rename(label.layer));
  result.of_event.reserve(trace.events.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const uint32_t op = profile.nesting.op(event);
    result.of_event.push_back(profile.nesting.layer_label(op == kNone ? event : op) + 1);
  }
  return result;
}

std::optional<EventNames> blocks_at(const Profile& profile, size_t depth) {
  if (depth == 0) return std::nullopt;
  return renamed_layers(profile, [&](const std::string& layer) { return block_of(layer, depth); });
}

}  // namespace opscope
