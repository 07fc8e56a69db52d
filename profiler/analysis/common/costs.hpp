#pragma once

#include "profiler/analysis/common/op_ticks.hpp"
#include "profiler/analysis/common/selection.hpp"
#include "traces/support/statistics.hpp"

namespace opscope {

constexpr std::string_view kNoCreateLines =
    "unknown: the log has no create lines (set ONEDNN_VERBOSE=2)";

/// What oneDNN did for some set of events.
struct PrimitiveCosts {
  int64_t exec_calls = 0, reorder_calls = 0, create_calls = 0, hits = 0, misses = 0;
  Sum exec_ms, reorder_ms, create_ms;

  [[gnu::always_inline]] void add(const Trace& trace, uint32_t event) {
    const double ms = trace.events.duration_ms[event];
    if (trace.events.kind[event] == EventKind::Creation) {
      ++create_calls;
      create_ms += ms;
      hits += is_hit(trace.events.cache[event]) ? 1 : 0;
      misses += trace.events.cache[event] == CacheState::Miss ? 1 : 0;
      return;
    }
    ++exec_calls;
    exec_ms += ms;
    if (trace.descriptor(event).is_reorder) {
      ++reorder_calls;
      reorder_ms += ms;
    }
  }
  void add(const PrimitiveCosts& other);
  /// Before oneDNN 1.1 a creation says nothing of a cache.
  bool knows_cache(const Trace& trace) const {
    return trace.has_creations && hits + misses == create_calls;
  }
};

/// The calls behind one row of a report.
struct RowCosts {
  std::vector<double> call_ms;
  Sum total_ms;
  PrimitiveCosts primitives;
  /// Other threads ran primitives for one of the calls, so `primitives` is only a part.
  bool has_helpers = false;
  /// Unknown once one call's is.
  std::optional<double> flops = 0.0, bytes = 0.0, roofline_ms = 0.0;
  std::optional<double> page_faults = 0.0, allocated_bytes = 0.0;
  TickSums ticks;

  void add_call(double ms) {
    call_ms.push_back(ms);
    total_ms += ms;
  }
  /// Null for a call that was not measured.
  void add_usage(const Usage* usage);
  void add(const RowCosts& other);
  /// Reorders the calls, to find their percentiles.
  Totals totals(const Trace& trace, const std::string& name);
};

/// How the selected part of a trace spent its time.
struct Overview {
  PrimitiveCosts primitives;
  double busy_ms = 0;  ///< in ops and in primitives outside ops
  /// The selected steps' lengths, or else from first event to last; unknown without a clock.
  std::optional<double> wall_ms;
  /// Wall time in which no primitive ran or was created, summed over the lanes or processes.
  std::optional<double> outside_ms;
  double paused_ms = 0;
};

Overview overview(const Profile& profile, const Selection& selection);

}  // namespace opscope
