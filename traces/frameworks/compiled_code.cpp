#include "traces/frameworks/compiled_code.hpp"

#include <algorithm>

#include "traces/frameworks/pytorch.hpp"
#include "traces/model/nesting.hpp"

namespace opscope {

namespace {

const Label kCompiledCode{"(compiled code)"};

/// XLA runs a whole function with no op of TensorFlow's.
void add_xla_functions(Trace& trace) {
  Events& events = trace.events;
  const uint32_t count = events.size();
  for (uint32_t call = 0; call < count; ++call) {
    if (events.kind[call] != EventKind::Call ||
        trace.framework_of(trace.label(call)) != Framework::TensorFlow)
      continue;
    uint32_t next = call + 1;
    const auto is_inside = [&] {
      return next < count && events.start_ns[next] < events.end_ns(call);
    };
    while (is_inside() && is_primitive(events.kind[next])) ++next;
    if (is_inside()) continue;
    // A nanosecond later, so that it lies inside its call.
    events.push_back({EventKind::Op, CacheState::Unknown, trace.intern_label(kCompiledCode),
                      events.thread[call], 0, events.start_ns[call] + 1,
                      std::max(events.duration_ms[call] - to_ms(1), 0.0)});
  }
  if (events.size() > count) trace.finish();
}

}  // namespace

void add_compiled_code(Trace& trace) {
  if (trace.has(EventKind::Op)) add_xla_functions(trace);
  if (std::ranges::none_of(trace.labels, is_compiled_region, &Label::name)) return;
  Events& events = trace.events;
  const Nesting nesting(trace);
  const uint32_t label = trace.intern_label(kCompiledCode);
  std::map<uint32_t, int64_t> covered_until_ns;  // by region
  const auto add_stretch = [&](uint32_t region, int64_t end_ns) {
    const int64_t start_ns = covered_until_ns.at(region);
    if (end_ns > start_ns)
      events.push_back({EventKind::Op, CacheState::Unknown, label, events.thread[region], 0,
                        start_ns, to_ms(end_ns - start_ns)});
  };
  for (uint32_t event = 0, count = events.size(); event < count; ++event) {
    if (const auto region = covered_until_ns.find(nesting.parent(event));
        region != covered_until_ns.end()) {
      add_stretch(region->first, events.start_ns[event]);
      region->second = std::max(region->second, events.end_ns(event));
    }
    if (events.kind[event] == EventKind::Range && is_compiled_region(trace.label(event).name))
      covered_until_ns[event] = events.start_ns[event];
  }
  for (const auto& [region, until_ns] : covered_until_ns)
    add_stretch(region, events.end_ns(region));
  trace.finish();
}

}  // namespace opscope
