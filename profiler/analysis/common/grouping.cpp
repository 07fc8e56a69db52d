#include "profiler/analysis/common/grouping.hpp"

#include <algorithm>
#include <unordered_set>

#include "layouts/layout.hpp"
#include "profiler/analysis/common/roofline.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

/// Numbers the combinations of several keys' values.
class GroupIndex {
 public:
  GroupIndex(const Profile& profile, const std::vector<GroupKey>& keys, const EventNames* layers)
      : pairs_(keys.size()) {
    for (const GroupKey key : keys)
      groupers_.emplace_back(profile, key, key == GroupKey::Layer ? layers : nullptr);
  }

  Group& of(uint32_t event) {
    uint32_t index = groupers_[0].group(event);
    for (size_t i = 1; i < groupers_.size(); ++i) {
      const uint64_t pair = uint64_t{index} << 32U | groupers_[i].group(event);
      index = pairs_[i].try_emplace(pair, pairs_[i].size()).first->second;
    }
    if (index == groups.size()) {
      groups.emplace_back();
      for (Grouper& grouper : groupers_)
        groups.back().names.push_back(grouper.name(grouper.group(event)));
    }
    return groups[index];
  }

  std::vector<Group> groups;

 private:
  std::vector<Grouper> groupers_;
  std::vector<std::unordered_map<uint64_t, uint32_t>> pairs_;
};

std::vector<RowCosts> work_per_descriptor(const Trace& trace) {
  std::vector<RowCosts> work(trace.descriptors.size());
  for (size_t i = 0; i < work.size(); ++i) {
    const Descriptor& d = trace.descriptors[i];
    work[i].flops = d.flops();
    work[i].bytes = moved_bytes(d);
    if (d.engine != Engine::Cpu || d.source() == nullptr) {
      work[i].roofline_ms.reset();
    } else {
      work[i].roofline_ms =
          roofline_ms({d.flops(), work[i].bytes, d.source()->type.value}, trace.facts);
    }
  }
  return work;
}

void add_op_work(RowCosts& costs, const std::unordered_map<uint32_t, OpWork>& by_op, uint32_t op,
                 const Facts& facts) {
  const auto found = by_op.find(op);
  static const OpWork unknown;
  const OpWork& work = found != by_op.end() ? found->second : unknown;
  add_known(costs.flops, work.flops);
  add_known(costs.bytes, work.bytes);
  add_known(costs.roofline_ms, roofline_ms(work, facts));
}

/// The outermost ops during which a thread that runs no op of its own executed a primitive.
std::unordered_set<uint32_t> ops_with_helpers(const Profile& profile) {
  const Trace& trace = profile.trace;
  const Events& events = trace.events;
  std::unordered_set<uint32_t> helped;
  if (trace.threads.size() < 2 || !trace.has_clock) return helped;
  std::vector<bool> runs_ops(trace.threads.size());
  bool has_loose_executions = false;
  for (uint32_t event = 0; event < events.size(); ++event) {
    const uint32_t op = profile.nesting.op(event);
    if (op == event) runs_ops[events.thread[event]] = true;
    has_loose_executions |= op == kNone && events.kind[event] == EventKind::Execution;
  }
  std::vector<uint32_t> running;
  for (uint32_t event = 0; has_loose_executions && event < events.size(); ++event) {
    const bool is_op = profile.nesting.op(event) == event;
    if (!is_op && (events.kind[event] != EventKind::Execution || runs_ops[events.thread[event]]))
      continue;
    std::erase_if(running, [&](uint32_t op) { return events.end_ns(op) < events.start_ns[event]; });
    for (const uint32_t op : running) {
      if (!is_op && trace.process_of(op) == trace.process_of(event) &&
          events.end_ns(event) <= events.end_ns(op))
        helped.insert(op);
    }
    if (is_op) running.push_back(event);
  }
  return helped;
}

}  // namespace

std::unordered_map<uint32_t, OpWork> work_per_op(const Profile& profile) {
  const Trace& trace = profile.trace;
  std::vector<std::optional<OpWork>> by_label;
  by_label.reserve(trace.labels.size());
  for (const Label& label : trace.labels) by_label.push_back(work_of(label));
  std::unordered_map<uint32_t, OpWork> by_op;
  std::vector<bool> is_counted(trace.events.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const uint32_t op = profile.nesting.op(event);
    if (op == kNone) continue;
    is_counted[event] = op != event && is_counted[profile.nesting.parent(event)];
    if (is_counted[event] || trace.events.kind[event] != EventKind::Op) continue;
    const auto& work = by_label[trace.events.subject[event]];
    const OpClass outer = trace.label(op).op_class();
    if (!work || (op != event &&
                  (!work->flops || (outer != OpClass::Convolution && outer != OpClass::Product))))
      continue;
    is_counted[event] = true;
    OpWork& sum = by_op.try_emplace(op, OpWork{0.0, 0.0, work->type}).first->second;
    add_known(sum.flops, work->flops);
    add_known(sum.bytes, work->bytes);
  }
  return by_op;
}

std::string Group::label() const { return join(names, " / "); }

bool sums_ops(const Profile& profile, const std::vector<GroupKey>& keys) {
  return profile.nesting.has_ops() &&
         std::ranges::none_of(keys, [](GroupKey key) { return info(key).of_primitive; });
}

bool has_speeds(const Profile& profile, const std::vector<GroupKey>& keys) {
  const auto has = [&](GroupKey key) { return std::ranges::count(keys, key) > 0; };
  return has(GroupKey::Shape) || has(GroupKey::Inputs) ||
         (sums_ops(profile, keys) && profile.trace.has_op_inputs());
}

std::vector<Group> group_events(const Profile& profile, const std::vector<GroupKey>& keys,
                                const Selection& selection, const GroupingExtras& extras) {
  const Trace& trace = profile.trace;
  const bool of_ops = sums_ops(profile, keys);
  const bool has_shapes = std::ranges::find(keys, GroupKey::Shape) != keys.end();
  const auto work = has_shapes ? work_per_descriptor(trace) : std::vector<RowCosts>();
  const bool has_inputs = !has_shapes && has_speeds(profile, keys);
  const auto op_work = has_inputs ? work_per_op(profile) : std::unordered_map<uint32_t, OpWork>();
  const bool has_usage = !trace.events.usage.empty();
  const auto helped = of_ops ? ops_with_helpers(profile) : std::unordered_set<uint32_t>();
  GroupIndex index(profile, keys, extras.layers);
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const EventKind kind = trace.events.kind[event];
    const uint32_t op = of_ops ? profile.nesting.op(event) : kNone;
    if ((!is_primitive(kind) && op != event) || !selection.holds(profile, event)) continue;
    Group& group = index.of(op != kNone ? op : event);
    RowCosts& costs = group.costs;
    const double ms = trace.events.duration_ms[event];
    if (extras.lists_descriptors && kind == EventKind::Execution)
      group.ms_by_descriptor[trace.events.subject[event]] += ms;
    if (is_primitive(kind)) costs.primitives.add(trace, event);
    if (op == event || (op == kNone && kind == EventKind::Execution)) {
      costs.add_call(ms);
      if (!helped.empty() && helped.contains(event)) costs.has_helpers = true;
      if (extras.lists_calls) group.calls.push_back(event);
      if (has_shapes) costs.add(work[trace.events.subject[event]]);
      if (has_inputs) add_op_work(costs, op_work, event, trace.facts);
      if (extras.ticks != nullptr && profile.nesting.is_unit(event))
        costs.ticks.add(extras.ticks->of(event));
      if (has_usage) costs.add_usage(trace.usage(event));
    } else if (op == kNone && (of_ops || !trace.has_compute)) {
      costs.total_ms += ms;
    }
  }
  return std::move(index.groups);
}

std::vector<TreeNode> call_tree(const Profile& profile, const Selection& selection) {
  const Trace& trace = profile.trace;
  std::vector<TreeNode> nodes(1);
  std::map<std::tuple<uint32_t, EventKind, std::string_view>, uint32_t> node_ids;
  const auto helped = ops_with_helpers(profile);
  std::vector<uint32_t> node_of_event(trace.events.size(), 0);
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const EventKind kind = trace.events.kind[event];
    const uint32_t enclosing = profile.nesting.parent(event);
    const uint32_t parent = node_of_event[event] =
        enclosing == kNone ? 0 : node_of_event[enclosing];
    if (marks_step(kind) || !selection.holds(profile, event)) continue;
    const std::string& name =
        is_primitive(kind) ? trace.descriptor(event).kind.text : trace.label(event).name;
    const auto [entry, added] = node_ids.try_emplace({parent, kind, name}, nodes.size());
    if (added) {
      nodes.push_back({kind == EventKind::Creation ? "create " + name : name, kind, parent});
      nodes[parent].children.push_back(entry->second);
    }
    TreeNode& node = nodes[node_of_event[event] = entry->second];
    node.costs.add_call(trace.events.duration_ms[event]);
    node.costs.has_helpers |= helped.contains(profile.nesting.op(event)) && !is_primitive(kind);
    if (is_primitive(kind)) node.costs.primitives.add(trace, event);
  }
  for (size_t i = nodes.size() - 1; i > 0; --i) {
    TreeNode& node = nodes[i];
    node.self_ms = std::max(0.0, node.self_ms + node.costs.total_ms.value());
    nodes[node.parent].self_ms -= node.costs.total_ms.value();
    nodes[node.parent].costs.primitives.add(node.costs.primitives);
    nodes[node.parent].costs.has_helpers |= node.costs.has_helpers;
  }
  return nodes;
}

}  // namespace opscope
