#include "traces/importers/log_events.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "traces/support/text.hpp"

namespace opscope {

void LogEvents::find_thread(std::optional<int64_t> rank) {
  const auto [entry, is_new] = threads_.try_emplace(rank);
  if (is_new) {
    const std::string name = rank ? fmt::format("{}, rank {}", file_, *rank) : file_;
    entry->second = trace_->add_thread({trace_->add_process({std::nullopt, name, rank})});
    // Ranks can be on different hosts.
    trace_->processes.back().clock = entry->second;
    enclosed_until_.push_back(trace_->events.size());
  }
  rank_ = rank;
  thread_ = entry->second;
}

LogEvents::Span LogEvents::span_for(const Enclosure& enclosure, EventKind kind,
                                    const Stamp& stamp) {
  const Events& events = trace_->events;
  const bool is_timed = trace_->has_clock && stamp.quality == Stamp::Quality::Exact;
  Span span{
      {.kind = kind, .thread = thread_, .start_ns = stamp.ns, .duration_ms = enclosure.duration_ms},
      events.size(),
      events.size()};
  // Earlier records that do not fit in its time belong to something else, such as loading the
  // model.
  for (uint32_t i = events.size(); i-- > enclosed_until_[thread_];) {
    if (events.thread[i] != thread_) continue;
    if (is_timed ? events.start_ns[i] < stamp.ns
                 : span.inside_ms + events.duration_ms[i] > enclosure.duration_ms)
      break;
    span.inside_ms += events.duration_ms[i];
    span.first = i;
  }
  return span;
}

void LogEvents::add_node(const Enclosure& node) {
  trace_->has_clock = false;
  spans_.push_back(span_for(node, EventKind::Op, {}));
  spans_.back().event.subject = trace_->intern_label(node.label);
  enclosed_until_[thread_] = trace_->events.size();
}

void LogEvents::add_graph_execution(const GraphExecution& execution, const Stamp& stamp) {
  const Events& events = trace_->events;
  const auto add_itself = [&] {
    add({.descriptor = trace_->intern_descriptor(execution.descriptor),
         .duration_ms = execution.duration_ms},
        stamp);
  };
  if (!execution.is_partition) return add_itself();
  Span span = span_for(execution, EventKind::Range, stamp);
  bool has_executions = false;
  for (uint32_t i = span.first; i < span.after; ++i)
    has_executions |= events.thread[i] == thread_ && events.kind[i] == EventKind::Execution;
  if (has_executions) {
    trace_->has_clock &= stamp.quality == Stamp::Quality::Exact;
    span.event.subject = trace_->intern_label(execution.label);
    spans_.push_back(span);
  } else {
    add_itself();
  }
  enclosed_until_[thread_] = events.size();
}

void LogEvents::add_compilation(const GraphExecution& partition, CacheState cache,
                                const Stamp& stamp) {
  const Events& events = trace_->events;
  const bool follows_its_creations = events.size() > enclosed_until_[thread_] &&
                                     events.kind.back() == EventKind::Creation &&
                                     span_for(partition, EventKind::Range, stamp).inside_ms > 0;
  if (!follows_its_creations)
    add({EventKind::Creation, cache, trace_->intern_descriptor(partition.descriptor),
         partition.duration_ms},
        stamp);
  enclosed_until_[thread_] = events.size();
}

void LogEvents::lay_end_to_end() {
  Events& events = trace_->events;
  const auto advanced = [](int64_t ns, double ms) {
    return std::min(ns + to_ns(ms), int64_t{1} << 62U);
  };
  std::vector<int64_t> now_ns(trace_->threads.size(), 0);
  auto span = spans_.begin();
  for (uint32_t i = 0; i <= events.size(); ++i) {
    for (; span != spans_.end() && span->after == i; ++span) {
      int64_t& now = now_ns[span->event.thread];
      span->event.start_ns = span->first < i ? events.start_ns[span->first] : now;
      now = std::max(now, advanced(span->event.start_ns, span->event.duration_ms)) + 1;
    }
    if (i == events.size()) break;
    int64_t& now = now_ns[events.thread[i]];
    events.start_ns[i] = std::exchange(now, advanced(now, events.duration_ms[i]));
  }
}

/// A numbered listing looks like srun's output, but no number comes twice.
void LogEvents::join_ranks_of_one_line() {
  Events& events = trace_->events;
  if (trace_->threads.size() < 2 || events.size() + spans_.size() > trace_->threads.size()) return;
  std::ranges::fill(events.thread, 0);
  for (Span& span : spans_) span.event.thread = 0;
  trace_->threads.resize(1);
  trace_->processes = {{std::nullopt, file_}};
}

void LogEvents::finish() {
  join_ranks_of_one_line();
  if (!trace_->has_clock) lay_end_to_end();
  if (has_stamps_ && !trace_->has_clock)
    trace_->warnings.emplace_back("only some records have timestamps, so wall times are unknown");
  uint64_t partitions = 0;
  double all_ms = 0, inside_ms = 0;
  for (const Span& span : spans_) {
    trace_->events.push_back(span.event);
    if (span.event.kind != EventKind::Range) continue;
    ++partitions;
    all_ms += span.event.duration_ms;
    inside_ms += span.inside_ms;
  }
  if (partitions == 0) return;
  trace_->warnings.push_back(fmt::format(
      "{} took {:.3f} ms, of which only the primitives inside are counted ({:.3f} ms{}); --tree "
      "shows both",
      counted(partitions, "graph partition execution"), all_ms, inside_ms,
      trace_->has_clock ? "" : ", inferred from their order"));
}

}  // namespace opscope
