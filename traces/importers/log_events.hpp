#pragma once

// Gives a log's records their processes and their places in time.

#include "traces/importers/other_records.hpp"
#include "traces/importers/verbose_record.hpp"

namespace opscope {

struct Stamp {
  enum class Quality : uint8_t { Absent, Rounded, Exact } quality = Quality::Absent;
  int64_t ns = 0;
};

class LogEvents {
 public:
  LogEvents(Trace& trace, std::string file) : trace_(&trace), file_(std::move(file)) {}

  /// The records that follow are this rank's.
  void switch_to(std::optional<int64_t> rank) {
    if (rank != rank_ || trace_->threads.empty()) find_thread(rank);
  }

  void add(const VerboseRecordParser::Timed& timed, const Stamp& stamp) {
    Events& events = trace_->events;
    int64_t start_ns = stamp.ns;
    if (stamp.quality == Stamp::Quality::Exact) {
      has_stamps_ = true;
    } else if (stamp.quality == Stamp::Quality::Rounded && events.size() > 0) {
      start_ns = events.end_ns(events.size() - 1);
    } else {
      trace_->has_clock = false;
    }
    events.push_back(
        {timed.kind, timed.cache, timed.descriptor, thread_, 0, start_ns, timed.duration_ms});
  }

  /// An op around the primitives before it.
  void add_node(const Enclosure& node);
  /// A range around the primitives before it, or an execution if there are none.
  void add_graph_execution(const GraphExecution& execution, const Stamp& stamp);

  /// A creation, unless the creations of its primitives were logged.
  void add_compilation(const GraphExecution& partition, CacheState cache, const Stamp& stamp);

  void finish();

 private:
  struct Span {
    Event event;
    uint32_t first = 0, after = 0;  ///< its primitives are those of its thread among these
    double inside_ms = 0;
  };

  void find_thread(std::optional<int64_t> rank);
  Span span_for(const Enclosure& enclosure, EventKind kind, const Stamp& stamp);
  void lay_end_to_end();
  void join_ranks_of_one_line();

  Trace* trace_;
  std::string file_;
  std::optional<int64_t> rank_;
  uint32_t thread_ = 0;
  std::map<std::optional<int64_t>, uint32_t> threads_;
  std::vector<uint32_t> enclosed_until_;  ///< for each thread, the first event that no span has
  std::vector<Span> spans_;
  bool has_stamps_ = false;
};

}  // namespace opscope
