#include "profiler/analysis/report/flame_graph.hpp"

#include <algorithm>
#include "profiler/analysis/common/functions.hpp"

namespace opscope {
namespace {

class FlameBuilder {
 public:
  using Kind = FlameGraph::Kind;
  using Time = double FlameGraph::Frame::*;

  void add(const Profile& profile, const Selection& selection, Time time, double weight) {
    const Trace& trace = profile.trace;
    std::unordered_map<uint32_t, uint32_t> by_layer_label;
    std::vector<uint32_t> frame_of_open_op(trace.threads.size());
    for (uint32_t event = 0; event < trace.events.size(); ++event) {
      const bool is_unit = profile.nesting.is_unit(event);
      const EventKind kind = trace.events.kind[event];
      if ((!is_unit && !is_primitive(kind)) || !selection.holds(profile, event)) continue;
      const double ms = weight * trace.events.duration_ms[event];
      uint32_t& open_op = frame_of_open_op[trace.events.thread[event]];
      if (!is_unit) {
        graph.frames[frame_of(trace, event, open_op)].*time += ms;
        continue;
      }
      const uint32_t label = profile.nesting.layer_label(event);
      const auto [layer, is_new] = by_layer_label.try_emplace(label, 0);
      if (is_new && label != kNone) layer->second = frame_of_layer(trace.labels[label].layer);
      open_op = frame_of(trace, event, layer->second);
      for (uint32_t frame = open_op; frame != kNone; frame = graph.frames[frame].parent)
        graph.frames[frame].*time += ms;
    }
    for (const Totals& row : trace.totals) {
      graph.frames[child(0, Kind::Op, row.name)].*time += weight * row.total_ms;
      graph.frames[0].*time += weight * row.total_ms;
    }
    add_stacks(profile, selection, time, weight);
  }

  FlameGraph graph;

 private:
  uint32_t child(uint32_t parent, Kind kind, std::string_view name) {
    const auto [entry, is_new] = ids_.try_emplace({parent, kind, name}, graph.frames.size());
    if (is_new) {
      graph.frames.push_back(
          {(kind == Kind::Creation ? "create " : "") + std::string(name), kind, parent});
      graph.frames[parent].children.push_back(entry->second);
    }
    return entry->second;
  }

  void add_stacks(const Profile& profile, const Selection& selection, Time time, double weight) {
    const std::vector<StackFrame>& frames = profile.trace.activity.frames;
    std::vector<const StackFrame*> stack;
    for (const Tick* tick : ticks_outside_ops(profile, selection)) {
      stack.clear();
      for (uint32_t frame = tick->frame; frame != kNone; frame = frames[frame].caller)
        stack.push_back(&frames[frame]);
      const bool is_caller = tick->thread != kNone || profile.trace.threads.empty();
      uint32_t frame = child(0, Kind::Native, is_caller ? "outside ops" : "other threads");
      for (auto call = stack.rbegin(); call != stack.rend(); ++call)
        frame = child(frame, (*call)->is_python ? Kind::Python : Kind::Native, (*call)->function);
      if (tick->state == ThreadState::Blocked) frame = child(frame, Kind::Native, kWaiting);
      for (; frame != kNone; frame = graph.frames[frame].parent)
        graph.frames[frame].*time += weight * to_ms(tick->weight_ns);
    }
  }

  /// Each part of "layer1.0.conv1" or "block/conv" gets a frame.
  uint32_t frame_of_layer(std::string_view path) {
    constexpr size_t kDeepest = 32;
    uint32_t frame = 0;
    for (size_t start = 0, depth = 1; start < path.size(); ++depth) {
      const size_t end =
          std::min(depth < kDeepest ? path.find_first_of("./", start) : SIZE_MAX, path.size());
      if (end > start) {
        frame = child(frame, Kind::Layer, path.substr(start, end - start));
        graph.frames[frame].layer = path.substr(0, end);
      }
      start = end + 1;
    }
    return frame;
  }

  uint32_t frame_of(const Trace& trace, uint32_t event, uint32_t parent) {
    const EventKind kind = trace.events.kind[event];
    if (kind == EventKind::Op) return child(parent, Kind::Op, trace.label(event).name);
    const Descriptor& descriptor = trace.descriptor(event);
    return child(parent,
                 kind == EventKind::Creation ? Kind::Creation
                 : descriptor.is_reorder     ? Kind::Reorder
                                             : Kind::Compute,
                 descriptor.kind.text);
  }

  std::map<std::tuple<uint32_t, Kind, std::string_view>, uint32_t> ids_;
};

}  // namespace

FlameGraph flame_graph(const Profile& profile, const Selection& selection) {
  const auto steps = static_cast<double>(std::ranges::count_if(
      profile.steps.all(), [&](const Step& step) { return selection.holds(step); }));
  FlameBuilder builder;
  builder.graph.is_per_step = selection.steady_only && !selection.time && steps > 0;
  builder.add(profile, selection, &FlameGraph::Frame::ms,
              builder.graph.is_per_step ? 1 / steps : 1);
  return std::move(builder.graph);
}

FlameGraph flame_graph(const std::vector<const Profile*>& before,
                       const std::vector<const Profile*>& after, bool is_per_step) {
  FlameBuilder builder;
  builder.graph.is_per_step = is_per_step;
  for (const auto& [runs, time] : {std::pair(&before, &FlameGraph::Frame::before_ms),
                                   std::pair(&after, &FlameGraph::Frame::ms)}) {
    for (const Profile* run : *runs) {
      const double steps = is_per_step ? run->steps.steady_count() : 1;
      builder.add(*run, {.steady_only = is_per_step}, time,
                  1 / (steps * static_cast<double>(runs->size())));
    }
  }
  return std::move(builder.graph);
}

}  // namespace opscope
