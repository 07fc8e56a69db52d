#include "profiler/analysis/advice/related.hpp"

#include <algorithm>

#include "profiler/analysis/advice/analysis.hpp"

namespace opscope {

Related related_to(const Profile& profile, const Advice& advice,
                   const std::vector<uint32_t>& events) {
  const Trace& trace = profile.trace;
  std::vector<bool> is_given(trace.events.size());
  std::map<uint32_t, double> ms_by_label;
  for (const uint32_t event : events) {
    is_given[event] = true;
    if (const uint32_t label = profile.nesting.layer_label(event); label != kNone)
      ms_by_label[label] += trace.events.duration_ms[event];
  }
  advice::Ranking layers;
  for (const auto& [label, ms] : ms_by_label) layers.add(trace.labels[label].layer, ms);
  Related related{layers.top()};
  const auto lies_in_given = [&](uint32_t event) {
    const uint32_t op = profile.nesting.op(event);
    return is_given[event] || (op != kNone && is_given[op]);
  };
  for (size_t i = 0; i < advice.findings.size(); ++i) {
    if (std::ranges::any_of(advice.findings[i].events, lies_in_given))
      related.findings.push_back(i);
  }
  return related;
}

}  // namespace opscope
