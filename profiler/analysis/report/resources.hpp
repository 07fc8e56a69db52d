#pragma once

// How a run used the machine: its memory over time, and its speed beside the machine's limits.

#include "profiler/analysis/common/selection.hpp"

namespace opscope {

/// One process, from the launcher's samples.
struct MemoryHistory {
  uint32_t process = 0;
  std::vector<double> time_ms, resident_mb;
  std::vector<double> faults_per_s;  ///< since the point before; not a number at the first
};
/// Of the few processes that held most, at up to `points` moments each.
std::vector<MemoryHistory> memory_histories(const Trace& trace, const Selection& selection,
                                            size_t points);

struct Roofline {
  struct Point {
    std::string name;
    double flops_per_byte = 0, gflop_per_s = 0, total_ms = 0;
    std::optional<double> peak_share;  ///< unknown where the roof is not this type's
  };
  std::vector<Point> points;  ///< the costliest first
  bool is_of_ops = false;     ///< else of primitives
  std::optional<double> peak_gflop_per_s, peak_gb_per_s;
};
/// Of the ops if their inputs are known, and else of the primitives.
Roofline roofline(const Profile& profile, const Selection& selection);

}  // namespace opscope
