#include "profiler/analysis/comparison/layer_matching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "profiler/analysis/common/blocks.hpp"
#include "profiler/analysis/comparison/subsequence.hpp"
#include "traces/steps/signatures.hpp"

namespace opscope::comparison {
namespace {

struct Work {
  uint32_t event;
  std::pair<uint64_t, uint32_t> place;
};

/// Each op and each loose primitive, reorders aside. An op is known by its first primitive.
std::vector<Work> units_of(const Profile& run) {
  const Trace& trace = run.trace;
  const Signatures signatures(trace);
  std::vector<Work> units;
  std::unordered_map<uint32_t, size_t> undescribed_ops;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const uint32_t op = run.nesting.op(event);
    const bool computes =
        trace.events.kind[event] == EventKind::Execution && !trace.descriptor(event).is_reorder;
    if (op == event) {
      undescribed_ops[op] = units.size();
      units.push_back({event, {std::hash<std::string>()(trace.label(op).name), 0}});
    } else if (computes && op == kNone) {
      units.push_back({event, {signatures.of(event, MatchLevel::Features), 0}});
    } else if (const auto waiting = computes ? undescribed_ops.extract(op)
                                             : decltype(undescribed_ops)::node_type()) {
      units[waiting.mapped()].place.first = signatures.of(event, MatchLevel::Features);
    }
  }
  std::map<std::pair<const Step*, uint64_t>, uint32_t> seen;
  for (Work& unit : units) unit.place.second = seen[{run.steps.of(unit.event), unit.place.first}]++;
  return units;
}

std::vector<Work> one_step_of(const Profile& run) {
  std::vector<Work> units = units_of(run);
  const Step* last = nullptr;
  for (const Step& step : run.steps.all()) {
    if (!step.unfinished) last = &step;
  }
  std::erase_if(units, [&](const Work& unit) { return run.steps.of(unit.event) != last; });
  return units;
}

std::vector<uint64_t> signatures_of(const std::vector<Work>& units) {
  std::vector<uint64_t> signatures;
  signatures.reserve(units.size());
  for (const Work& unit : units) signatures.push_back(unit.place.first);
  return signatures;
}

/// A compiler may run branches in another order, so the rest pair off with their likes in turn.
std::vector<uint32_t> partners(const std::vector<Work>& before, const std::vector<Work>& after) {
  std::vector<uint32_t> partner = partners_in_order(signatures_of(before), signatures_of(after));
  const std::set<uint32_t> taken(partner.begin(), partner.end());
  std::multimap<uint64_t, uint32_t> left;
  for (uint32_t i = 0; i < before.size(); ++i) {
    if (!taken.contains(i)) left.emplace(before[i].place.first, i);
  }
  for (size_t j = 0; j < after.size(); ++j) {
    if (partner[j] == kNone && left.contains(after[j].place.first))
      partner[j] = left.extract(left.lower_bound(after[j].place.first)).mapped();
  }
  return partner;
}

std::string name_of(const Profile& run, uint32_t event, const std::string& position, size_t depth) {
  if (const uint32_t layer = run.nesting.layer_label(event); layer != kNone)
    return block_of(run.trace.labels[layer].layer, depth);
  if (!is_primitive(run.trace.events.kind[event]))
    return position + " " + run.trace.label(event).name;
  return fmt::format("{} {} {}", position, run.trace.descriptor(event).kind.text,
                     run.trace.descriptor(event).shape);
}

std::set<std::string_view> layer_names(const Profile& run) {
  std::set<std::string_view> names;
  for (const Label& label : run.trace.labels) {
    if (!label.layer.empty()) names.insert(label.layer);
  }
  return names;
}

}  // namespace

bool share_layer_names(const Profile& before, const Profile& after) {
  const auto first = layer_names(before);
  const auto second = layer_names(after);
  const auto shared = static_cast<size_t>(
      std::ranges::count_if(first, [&](std::string_view name) { return second.contains(name); }));
  return shared > 0 && 10 * shared >= 9 * std::min(first.size(), second.size());
}

LayerMatching::LayerMatching(const Profile& before, const Profile& after, size_t depth)
    : names_{std::string(kNoLayer)} {
  const std::vector<Work> first = one_step_of(before);
  const std::vector<Work> second = one_step_of(after);
  const auto add = [&](std::string name) {
    names_.push_back(std::move(name));
    return static_cast<uint32_t>(names_.size() - 1);
  };
  for (size_t i = 0; i < first.size(); ++i)
    name_of_place_[0][first[i].place] =
        add(name_of(before, first[i].event, fmt::format("#{}", i + 1), depth));
  const std::vector<uint32_t> partner = partners(first, second);
  // Exporters spell one block as "layer1" and as "/layer1".
  std::map<std::string, uint32_t> blocks;
  const auto plain = [](std::string name) {
    std::ranges::replace(name, '/', '.');
    return name.substr(name.starts_with('.') ? 1 : 0);
  };
  for (uint32_t i = 1; depth > 0 && i < names_.size(); ++i) blocks.try_emplace(plain(names_[i]), i);
  for (size_t j = 0; j < second.size(); ++j) {
    const bool has_layer = after.nesting.layer_label(second[j].event) != kNone;
    const std::string name = name_of(after, second[j].event, fmt::format("#{}", j + 1), depth);
    if (partner[j] != kNone && has_layer &&
        before.nesting.layer_label(first[partner[j]].event) == kNone)
      names_[partner[j] + 1] = name;
    const auto block = has_layer ? blocks.find(plain(name)) : blocks.end();
    name_of_place_[1][second[j].place] = block != blocks.end() ? block->second
                                         : partner[j] != kNone ? partner[j] + 1
                                                               : add(name + " (after)");
  }
}

EventNames LayerMatching::names_for(size_t side, const Profile& run,
                                    const Conversions& conversions) const {
  const Events& events = run.trace.events;
  EventNames result{names_, std::vector<uint32_t>(events.size(), 0)};
  for (const Work& unit : units_of(run)) {
    const auto found = name_of_place_[side].find(unit.place);
    if (found != name_of_place_[side].end()) result.of_event[unit.event] = found->second;
  }
  for (auto c = conversions.all.rbegin(); c != conversions.all.rend(); ++c) {
    const bool leaves_a_kernel =
        c->producer != kNone && !run.trace.descriptor(c->producer).is_reorder;
    const uint32_t served = leaves_a_kernel ? c->producer : c->consumer;
    if (served != kNone) result.of_event[c->event] = result.of_event[served];
  }
  // A creation goes with the next execution of what it created.
  std::vector<uint32_t> next(run.trace.descriptors.size(), 0);
  for (uint32_t event = events.size(); event-- > 0;) {
    if (run.nesting.op(event) != kNone)
      result.of_event[event] = result.of_event[run.nesting.op(event)];
    if (events.kind[event] == EventKind::Execution)
      next[events.subject[event]] = result.of_event[event];
    if (events.kind[event] == EventKind::Creation && run.nesting.op(event) == kNone)
      result.of_event[event] = next[events.subject[event]];
  }
  return result;
}

}  // namespace opscope::comparison
