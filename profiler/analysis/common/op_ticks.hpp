#pragma once

// Gives each tick to the op that it worked for.

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

/// What the ticks say of some ops.
struct TickSums {
  double ops_ms = 0;      ///< those ops' own time
  double working_ms = 0;  ///< on any thread, without spinning
  double callers_ms = 0;  ///< on the ops' own threads
  double denormal_ms = 0;

  void add(const TickSums& other);
  /// Unknown where the ops took too few ticks to tell.
  std::optional<double> cores_used(double tick_ms) const;
};

class OpTicks {
 public:
  explicit OpTicks(const Profile& profile);

  /// Of an outermost op, or a primitive outside any.
  TickSums of(uint32_t unit) const;
  bool is_in_op(size_t tick) const { return is_in_op_[tick]; }
  /// 0 if there are none.
  double tick_ms() const { return tick_ms_; }

 private:
  void forget_processes_that_lost_ticks();

  const Trace* trace_;
  std::unordered_map<uint32_t, TickSums> sums_;
  std::vector<bool> is_in_op_, is_sampled_;  ///< by tick, and by process
  double tick_ms_ = 0;
};

}  // namespace opscope
