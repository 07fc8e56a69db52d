// Steps that the program marked, as spans or as instants between them.

#include <algorithm>
#include <set>

#include "traces/steps/lane.hpp"
#include "traces/steps/signatures.hpp"
#include "traces/support/error.hpp"

namespace opscope {
namespace {

/// Events of one kind, or with one name.
class IsMark {
 public:
  IsMark(const Trace& trace, EventKind kind, std::string_view name)
      : trace_(&trace), kind_(kind), name_(name) {}
  bool operator()(uint32_t event) const {
    const EventKind kind = trace_->events.kind[event];
    return name_.empty() ? kind == kind_
                         : !is_primitive(kind) && trace_->label(event).name == name_;
  }

 private:
  const Trace* trace_;
  EventKind kind_;
  std::string_view name_;
};

void cut_at_spans(const Trace& trace, const IsMark& is_step, Lane& lane) {
  for (size_t i = 0; i < lane.events.size();) {
    if (!is_step(lane.events[i])) {
      ++i;
      continue;
    }
    Lane::Cut cut{i, i + 1, trace.events.start_ns[lane.events[i]],
                  trace.events.end_ns(lane.events[i])};
    while (cut.end < lane.events.size() && trace.events.start_ns[lane.events[cut.end]] < cut.end_ns)
      ++cut.end;
    lane.cuts.push_back(cut);
    i = cut.end;
  }
}

/// PyTorch's profiler opens one more step after the last iteration.
void drop_empty_profiler_step(const Trace& trace, Lane& lane) {
  if (lane.cuts.size() < 2) return;
  const Lane::Cut& last = lane.cuts.back();
  if (trace.label(lane.events[last.first]).op_class() != OpClass::ProfilerStep) return;
  const Signatures signatures(trace);
  for (size_t i = last.first; i < last.end; ++i) {
    const uint32_t event = lane.events[i];
    if (is_work(trace.events.kind[event]) &&
        signatures.significance(event) == Significance::Structural)
      return;
  }
  lane.cuts.pop_back();
}

/// N instants make N steps. What follows the last one tells whether they come at the top of the
/// loop or at its bottom. The step without a second mark is as long as its neighbour.
void cut_at_instants(const Trace& trace, const Nesting& nesting, const IsMark& is_mark,
                     Lane& lane) {
  std::vector<size_t> marks;
  std::vector<size_t> units;
  for (size_t i = 0; i < lane.events.size(); ++i) {
    const uint32_t event = lane.events[i];
    if (is_mark(event)) marks.push_back(i);
    if (nesting.is_unit(event) && trace.events.kind[event] != EventKind::Creation)
      units.push_back(i);
  }
  if (marks.empty()) return;
  const auto units_before = [&](size_t position) {
    return static_cast<size_t>(std::ranges::lower_bound(units, position) - units.begin());
  };
  const auto start_ns = [&](size_t position) {
    return trace.events.start_ns[lane.events[position]];
  };
  for (size_t i = 0; i + 1 < marks.size(); ++i) {
    lane.cuts.push_back({marks[i], marks[i + 1], start_ns(marks[i]), start_ns(marks[i + 1])});
  }
  const auto unit_count = [&](const Lane::Cut& cut) {
    return units_before(cut.end) - units_before(cut.first);
  };
  const size_t before = units_before(marks.front());
  const size_t after = units.size() - units_before(marks.back());
  const size_t last_size = lane.cuts.empty() ? after : unit_count(lane.cuts.back());
  const size_t first_size = lane.cuts.empty() ? before : unit_count(lane.cuts.front());
  const bool at_bottom =
      (2 * after < last_size || after == 0) && before > 0 && 2 * before >= first_size;
  if (at_bottom) {
    size_t first =
        before > first_size && first_size > 0 ? units[before - first_size] : units.front();
    while (first > 0 && trace.events.kind[lane.events[first - 1]] == EventKind::Creation &&
           nesting.is_unit(lane.events[first - 1])) {
      --first;
    }
    lane.cuts.insert(lane.cuts.begin(),
                     {first, marks.front(), start_ns(first), start_ns(marks.front())});
  } else {
    const size_t end =
        after > last_size ? units[units_before(marks.back()) + last_size] : lane.events.size();
    lane.cuts.push_back({marks.back(), end, start_ns(marks.back()),
                         last_end_ns(trace, lane, marks.back(), end), true});
  }
}

/// Threads that mark steps and work at the same time each run a loop of their own.
bool marks_side_by_side(const Trace& trace, const Nesting& nesting, const IsMark& is_mark,
                        const Lane& process) {
  std::set<uint32_t> threads;
  Lane marks;
  for (const uint32_t event : process.events) {
    if (!is_mark(event)) continue;
    threads.insert(trace.events.thread[event]);
    marks.events.push_back(event);
  }
  return threads.size() > 1 && (runs_side_by_side(trace, marks, is_mark) ||
                                runs_side_by_side(trace, process, [&](uint32_t event) {
                                  return nesting.is_unit(event) &&
                                         threads.contains(trace.events.thread[event]);
                                }));
}

}  // namespace

std::vector<Lane> marked_lanes(const Trace& trace, const Nesting& nesting,
                               const std::string& step_op) {
  const IsMark is_span(trace, EventKind::Step, step_op),
      is_instant(trace, EventKind::StepMark, step_op);
  std::vector<Lane> marked;
  for (Lane& process : trace.labels.empty() ? std::vector<Lane>() : lanes_by_process(trace)) {
    const bool has_spans = std::ranges::any_of(process.events, is_span);
    std::vector<Lane> lanes;
    if (marks_side_by_side(trace, nesting, has_spans ? is_span : is_instant, process)) {
      lanes = lanes_by_thread(trace, process);
    } else {
      lanes.push_back(std::move(process));
    }
    for (Lane& lane : lanes) {
      has_spans ? cut_at_spans(trace, is_span, lane)
                : cut_at_instants(trace, nesting, is_instant, lane);
      if (has_spans) drop_empty_profiler_step(trace, lane);
      if (!lane.cuts.empty()) marked.push_back(std::move(lane));
    }
  }
  if (marked.empty() && !step_op.empty()) {
    throw Error("--step-op: the trace has no op, range or layer named '{}'", step_op);
  }
  return marked;
}

}  // namespace opscope
