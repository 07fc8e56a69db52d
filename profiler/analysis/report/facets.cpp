#include "profiler/analysis/report/facets.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace opscope {
namespace {

/// Spares a pass over the events where the answer is plain.
bool can_vary(const Trace& trace, GroupKey key) {
  switch (key) {
    case GroupKey::Rank:
    case GroupKey::Host: return trace.processes.size() > 1;
    case GroupKey::Inputs: return trace.has_op_inputs();
    case GroupKey::Source:
      return !std::ranges::all_of(trace.labels, &std::string::empty, &Label::source);
    default: return true;
  }
}

}  // namespace

std::vector<Facet> facets_of(const Profile& profile) {
  constexpr size_t kMostValues = 500;
  const Events& events = profile.trace.events;
  std::vector<Facet> facets;
  for (const GroupKey key :
       {GroupKey::Phase, GroupKey::Rank, GroupKey::Host, GroupKey::Inputs, GroupKey::Source}) {
    if (!can_vary(profile.trace, key)) continue;
    Grouper grouper(profile, key);
    std::vector<std::pair<double, uint32_t>> ms_by_group;
    for (uint32_t event = 0; event < events.size(); ++event) {
      if (!profile.nesting.is_unit(event)) continue;
      const uint32_t group = grouper.group(event);
      if (group == ms_by_group.size()) ms_by_group.emplace_back(0, group);
      ms_by_group[group].first += events.duration_ms[event];
    }
    if (ms_by_group.size() < 2) continue;
    std::ranges::sort(ms_by_group, std::greater());
    ms_by_group.resize(std::min(ms_by_group.size(), kMostValues));
    facets.push_back({key});
    for (const auto& [ms, group] : ms_by_group) facets.back().values.push_back(grouper.name(group));
  }
  return facets;
}

std::shared_ptr<const EventSet> events_with(const Profile& profile, GroupKey key,
                                            const std::string& value) {
  EventSet set{fmt::format("only {} {}", info(key).name, value),
               std::vector<bool>(profile.trace.events.size()),
               std::vector<bool>(profile.steps.lanes())};
  Grouper grouper(profile, key);
  for (uint32_t event = 0; event < set.has_event.size(); ++event) {
    const uint32_t op = profile.nesting.op(event);
    if (grouper.name(grouper.group(op != kNone ? op : event)) != value) continue;
    set.has_event[event] = true;
    if (const Step* step = profile.steps.of(event)) set.has_lane[step->lane] = true;
  }
  return std::make_shared<EventSet>(std::move(set));
}

}  // namespace opscope
