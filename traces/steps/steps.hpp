#pragma once

// Finds the iterations of a program's main loop. docs/reports.md gives the method.

#include "traces/model/nesting.hpp"

namespace opscope {

struct StepOptions {
  std::string step_op;  ///< an op, range or layer to take as the step
  std::optional<uint32_t> warmup;
};

struct Step {
  /// Lanes run side by side: one per process, or per thread where each has a loop of its own.
  uint32_t lane = 0;
  uint32_t index = 0;  ///< within its lane, from 0
  int64_t start_ns = 0, end_ns = 0;
  /// A last step that no next one closes ends with its last event, and so reads a little short.
  bool open_ended = false;
  bool steady = false;
  bool unfinished = false;  ///< the trace was cut inside it
  double busy_ms = 0;       ///< in ops and in primitives outside ops

  double wall_ms() const { return to_ms(end_ns - start_ns); }
};

class Steps {
 public:
  enum class Source : uint8_t { None, Marked, Calls, Inferred };

  Steps(const Trace& trace, const Nesting& nesting, const StepOptions& options = {});

  Source source() const { return source_; }
  /// Something repeats, but may be the layers of one pass. There are then no steps.
  bool are_in_doubt() const { return are_in_doubt_; }
  /// Each step is a call alone, as in a server, and the time between calls is in none.
  bool are_bare_calls() const { return are_bare_calls_; }
  const std::vector<Step>& all() const { return steps_; }
  /// Null for an event outside every step. A worker that has no steps of its own shares those
  /// that it runs beside.
  const Step* of(uint32_t event) const {
    return steps_.empty() || of_event_[event] == kNone ? nullptr : &steps_[of_event_[event]];
  }
  bool is_steady(uint32_t event) const {
    const Step* step = of(event);
    return step != nullptr && step->steady;
  }

  uint32_t lanes() const { return lanes_; }
  /// Of the lane that has most.
  uint32_t count() const { return count_; }
  uint32_t warmup_count() const { return warmup_count_; }
  /// Over all lanes: what to divide a steady total by, to get one step's share.
  uint32_t steady_count() const { return steady_count_; }
  /// Medians over the steady steps. Wall time needs a clock.
  std::optional<double> steady_wall_ms() const { return steady_wall_ms_; }
  std::optional<double> steady_busy_ms() const { return steady_busy_ms_; }
  /// The 99th percentile of the times that `steady_wall_ms` is the median of.
  std::optional<double> steady_p99_ms() const { return steady_p99_ms_; }

  /// What a mean per step is a share of: wall time, or without a clock the logged work. 0 for none.
  double mean_steady_ms() const { return mean_steady_ms_; }

 private:
  void mark_steady(size_t first, bool has_clock, std::optional<uint32_t> warmup);
  void summarise(bool has_clock);

  Source source_ = Source::None;
  bool are_in_doubt_ = false, are_bare_calls_ = false;
  std::vector<Step> steps_;
  std::vector<uint32_t> of_event_;
  uint32_t lanes_ = 0, count_ = 0, warmup_count_ = 0, steady_count_ = 0;
  std::optional<double> steady_wall_ms_, steady_p99_ms_, steady_busy_ms_;
  double mean_steady_ms_ = 0;
};

}  // namespace opscope
