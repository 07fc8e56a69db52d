#include "traces/frameworks/compiled_code.hpp"

#include <algorithm>

#include "traces/frameworks/pytorch.hpp"
#include "traces/model/nesting.hpp"

namespace opscope {

void add_compiled_code(Trace& trace) {
  if (std::ranges::none_of(trace.labels, is_compiled_region, &Label::name)) return;
  Events& events = trace.events;
  const Nesting nesting(trace);
  const uint32_t label = trace.intern_label({"(compiled code)"});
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
