#pragma once

// How the CPUs were used. docs/reports.md gives the method.

#include <span>

#include "profiler/analysis/common/selection.hpp"

namespace opscope {

/// From the first selected step to the last, or else the selected time.
Selection::TimeRange span_of(const Profile& profile, const Selection& selection);
/// Of items that are in order of time.
template <typename Item>
std::span<const Item> during(const std::vector<Item>& items, const Selection::TimeRange& span) {
  return {
      std::ranges::lower_bound(items, span.start_ns, {}, &Item::time_ns),
      std::ranges::upper_bound(items, std::max(span.start_ns, span.end_ns), {}, &Item::time_ns)};
}
/// That the program may use, by its affinity and its quota.
std::optional<double> usable_cpus(const Facts& facts);

struct PoolUse {
  const Pool* pool = nullptr;
  double run_ms = 0, wait_ms = 0;          ///< as the scheduler counted
  double working_ms = 0, spinning_ms = 0;  ///< from ticks
};

struct ThreadUse {
  double wall_ms = 0;
  std::vector<PoolUse> pools;  ///< in the trace's order
  /// Of the usable CPUs' time, of the threads' time on a CPU, and of the time that they wanted one.
  std::optional<double> busy_share, spin_share, wait_share;
};

ThreadUse thread_use(const Profile& profile, const Selection& selection);

/// The cores in use in each of some equal parts of a span.
struct CoresInUse {
  double working = 0, spinning = 0;
};
std::vector<CoresInUse> cores_in_use(const Activity& activity, const Selection::TimeRange& span,
                                     size_t parts);

}  // namespace opscope
