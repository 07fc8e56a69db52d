// Steps that are the program's own calls of its model: a graph's runs, or a module's calls.

#include <algorithm>
#include <functional>
#include <utility>

#include "traces/steps/stages.hpp"

namespace opscope {
namespace {

using Rounds = std::vector<Stages::Round>;

bool is_call(const Trace& trace, uint32_t event, EventKind kind) {
  return trace.events.kind[event] == kind &&
         (kind != EventKind::Range || trace.label(event).op_class() == OpClass::Generation);
}

bool lies_in_its_own_kind(const Trace& trace, const Nesting& nesting, uint32_t event) {
  for (uint32_t outer = nesting.parent(event); outer != kNone; outer = nesting.parent(outer)) {
    if (is_call(trace, outer, trace.events.kind[event])) return true;
  }
  return false;
}

/// Whether these run beside the model's calls and do as much, as each thread's own copy of it does.
bool are_of_a_replica(const Units& process, const CallPositions& calls,
                      const CallPositions& model) {
  const Events& events = process.trace().events;
  const std::vector<uint32_t>& all = process.lane().events;
  const auto ops_in = [&](size_t call) {
    size_t count = 0;
    for (size_t at = call + 1;
         at < all.size() && events.start_ns[all[at]] < events.end_ns(all[call]); ++at)
      count += events.thread[all[at]] == events.thread[all[call]] &&
                       process.nesting().op(all[at]) == all[at]
                   ? 1
                   : 0;
    return count;
  };
  const auto begins_in_a_call = [&](size_t call) {
    const auto later = std::ranges::upper_bound(model, call);
    return later != model.begin() &&
           events.start_ns[all[call]] < events.end_ns(all[*std::prev(later)]);
  };
  return std::ranges::any_of(calls, begins_in_a_call) && ops_in(calls.back()) > 0 &&
         ops_in(calls.back()) == ops_in(model.back());
}

/// The outermost calls of whatever takes longest, among the things that are called repeatedly.
Stages main_calls(const Units& process, EventKind kind) {
  struct Callee {
    CallPositions calls;
    double ms = 0;
  };
  const Trace& trace = process.trace();
  const std::vector<uint32_t>& events = process.lane().events;
  std::map<std::pair<std::string_view, std::string_view>, Callee> callees;
  for (size_t at = 0; at < events.size(); ++at) {
    const uint32_t event = events[at];
    if (!is_call(trace, event, kind) || lies_in_its_own_kind(trace, process.nesting(), event))
      continue;
    Callee& callee = callees[{trace.label(event).name, trace.label(event).layer}];
    callee.calls.push_back(at);
    callee.ms += trace.events.duration_ms[event];
  }
  std::erase_if(callees, [](const auto& entry) { return entry.second.calls.size() < 2; });
  if (callees.empty()) return Stages();
  const Callee& model = std::ranges::max_element(callees, {}, [](const auto& entry) {
                          return entry.second.ms;
                        })->second;
  const CallPositions& longest = model.calls;
  // `model.forward(x)` leaves the model's parts outermost, and a shared block recurs among them.
  const bool are_modules =
      kind == EventKind::Layer || trace.label(events[longest.front()]).meaning.may_be_part;
  const bool is_block =
      are_modules && std::ranges::any_of(callees, [&](const auto& entry) {
        const CallPositions& other = entry.second.calls;
        return other.back() > longest.front() && 2 * other.size() <= longest.size();
      });
  if (is_block) return Stages();
  // A transform or a loss is no stage.
  constexpr double kSmallestStage = 0.1;
  CallPositions with_replicas = longest;
  std::vector<const Callee*> others;
  for (const auto& [name, other] : callees) {
    if (&other == &model) continue;
    // In a server, an ensemble's like models run beside each other too.
    if (are_of_a_replica(process, other.calls, longest) &&
        !take_turns(process, longest, other.calls)) {
      with_replicas.insert(with_replicas.end(), other.calls.begin(), other.calls.end());
    } else if (other.ms >= kSmallestStage * model.ms) {
      others.push_back(&other);
    }
  }
  std::ranges::sort(with_replicas);
  Stages stages(std::move(with_replicas));
  for (const Callee* other : others) stages.add_if_in_turn(process, other->calls);
  return stages;
}

/// Where a model is made anew for most calls, each call has a callee of its own.
CallPositions calls_of_fresh_models(const Units& process, EventKind kind,
                                    bool (*makes_a_model)(OpClass)) {
  const Trace& trace = process.trace();
  const std::vector<uint32_t>& events = process.lane().events;
  CallPositions fresh;
  size_t calls = 0;
  bool is_fresh = true;
  for (size_t at = 0; at < events.size(); ++at) {
    const uint32_t event = events[at];
    is_fresh |= trace.events.kind[event] == EventKind::Range &&
                makes_a_model(trace.label(event).op_class());
    if (!is_call(trace, event, kind) || lies_in_its_own_kind(trace, process.nesting(), event))
      continue;
    ++calls;
    if (std::exchange(is_fresh, false)) fresh.push_back(at);
  }
  constexpr size_t kFewest = 3;
  return fresh.size() >= kFewest && 2 * fresh.size() >= calls ? fresh : CallPositions();
}

/// A discarded model keeps its name until it is collected, so one that is loaded for each call can
/// pass for several that take turns. Unlike theirs, its calls all run as much arithmetic.
CallPositions calls_of_a_reloaded_model(const Units& process, EventKind kind) {
  CallPositions calls = calls_of_fresh_models(
      process, kind, [](OpClass range) { return range == OpClass::ModelSetup; });
  const Events& events = process.trace().events;
  std::vector<size_t> counts(calls.size());
  for (size_t unit = 0, begun = 0; !calls.empty() && unit < process.size(); ++unit) {
    while (begun < calls.size() && calls[begun] < process.position(unit)) ++begun;
    if (begun > 0 && process.significance(unit) == Significance::Structural &&
        events.start_ns[process.event(unit)] <
            events.end_ns(process.lane().events[calls[begun - 1]]))
      ++counts[begun - 1];
  }
  return std::ranges::adjacent_find(counts, std::not_equal_to()) == counts.end() ? calls
                                                                                 : CallPositions();
}

/// A block, a loss or an initializer is called repeatedly too, but holds little of the arithmetic.
/// What comes before the first call may be set-up, and so counts for less.
bool calls_hold_the_model(const Units& process, const CallPositions& calls) {
  const Events& events = process.trace().events;
  double before_ms = 0, inside_ms = 0, outside_ms = 0;
  size_t begun = 0;
  int64_t open_until_ns = 0;
  for (size_t unit = 0; unit < process.size(); ++unit) {
    if (process.significance(unit) != Significance::Structural) continue;
    for (; begun < calls.size() && calls[begun] < process.position(unit); ++begun)
      open_until_ns = std::max(open_until_ns, events.end_ns(process.lane().events[calls[begun]]));
    const uint32_t event = process.event(unit);
    double& sum_ms = begun == 0                               ? before_ms
                     : events.start_ns[event] < open_until_ns ? inside_ms
                                                              : outside_ms;
    sum_ms += events.duration_ms[event];
  }
  return inside_ms >= outside_ms && 10 * inside_ms >= before_ms;
}

/// As in a server, whatever its load: the time from one call to the next is then no step's own.
bool come_from_several_threads(const Units& process, const CallPositions& calls) {
  // A model is often warmed up on one thread, and then run on another.
  constexpr size_t kFewestChanges = 2;
  const Events& events = process.trace().events;
  const std::vector<uint32_t>& at = process.lane().events;
  size_t changes = 0;
  for (size_t i = 1; i < calls.size(); ++i) {
    if (events.start_ns[at[calls[i]]] < events.end_ns(at[calls[i - 1]])) return true;
    changes += process.thread_at(calls[i]) != process.thread_at(calls[i - 1]) ? 1 : 0;
  }
  return changes >= kFewestChanges;
}

/// Each step is one round of calls, with what its own thread does meanwhile.
Lane lane_of_bare_calls(const Units& process, const Rounds& rounds) {
  const Events& events = process.trace().events;
  const std::vector<uint32_t>& all = process.lane().events;
  Lane lane{.has_bare_calls = true};
  for (const auto& [first, last] : rounds) {
    const uint32_t call = all[first];
    Lane::Cut cut{lane.events.size(), 0, events.start_ns[call], events.end_ns(all[last])};
    lane.events.push_back(call);
    for (size_t at = first + 1; at < all.size() && events.start_ns[all[at]] < cut.end_ns; ++at) {
      if (events.thread[all[at]] == events.thread[call]) lane.events.push_back(all[at]);
    }
    cut.end = lane.events.size();
    lane.cuts.push_back(cut);
  }
  return lane;
}

/// The last step holds its calls, and as much of what follows as also followed those before.
Lane::Cut last_call_cut(const Units& process, size_t previous, Stages::Round round) {
  const auto [first, last] = round;
  const Trace& trace = process.trace();
  const std::vector<uint32_t>& all = process.lane().events;
  const auto end_of = [&](size_t call) {
    size_t at = call + 1;
    while (at < all.size() && trace.events.start_ns[all[at]] < trace.events.end_ns(all[call])) ++at;
    return at;
  };
  size_t end = end_of(last);
  for (size_t sample = end_of(previous); sample < first && end < all.size(); ++sample, ++end) {
    if (trace.events.kind[all[sample]] != trace.events.kind[all[end]] ||
        trace.events.subject[all[sample]] != trace.events.subject[all[end]])
      break;
  }
  const int64_t end_ns =
      std::max(trace.events.end_ns(all[last]), last_end_ns(trace, process.lane(), last, end));
  return {first, end, trace.events.start_ns[all[first]], end_ns, true};
}

/// Each step lasts until the next round, so that the time between calls is in a step too.
Lane lane_of_successive_calls(const Units& process, const Rounds& rounds) {
  Lane lane = process.lane();
  const auto start_ns = [&](size_t at) { return process.trace().events.start_ns[lane.events[at]]; };
  for (size_t i = 0; i + 1 < rounds.size(); ++i) {
    const size_t first = rounds[i].first, next = rounds[i + 1].first;
    lane.cuts.push_back({first, next, start_ns(first), start_ns(next)});
  }
  lane.cuts.push_back(last_call_cut(process, rounds[rounds.size() - 2].last, rounds.back()));
  return lane;
}

}  // namespace

std::vector<Lane> called_lanes(const Trace& trace, const Nesting& nesting, EventKind kind) {
  if (trace.labels.empty() || !trace.has(kind)) return {};
  const Signatures signatures(trace);
  const std::vector<Lane> events_by_process = lanes_by_process(trace);
  std::vector<Units> processes;
  processes.reserve(events_by_process.size());
  for (const Lane& events : events_by_process)
    processes.emplace_back(trace, nesting, signatures, events);

  std::vector<Lane> lanes;
  for (const Units& process : processes) {
    // A data loader's transforms are modules too, but they are not the model.
    if (std::ranges::any_of(processes,
                            [&](const Units& other) { return process.lacks_work_of(other); }))
      continue;
    Stages stages(calls_of_a_reloaded_model(process, kind));
    if (stages.calls.empty()) stages = main_calls(process, kind);
    if (stages.calls.empty() || !calls_hold_the_model(process, stages.calls))
      stages = Stages(calls_of_fresh_models(process, kind, sets_up_a_model));
    if (stages.calls.empty()) {
      if (process.has_structural_units()) return {};
      continue;
    }
    Rounds& rounds = stages.rounds;
    std::ranges::sort(rounds, {}, &Stages::Round::first);
    lanes.push_back(come_from_several_threads(process, stages.model)
                        ? lane_of_bare_calls(process, rounds)
                        : lane_of_successive_calls(process, rounds));
  }
  return lanes;
}

}  // namespace opscope
