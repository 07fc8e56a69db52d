#pragma once

#include "profiler/analysis/common/selection.hpp"

namespace opscope {

/// Where the time goes: in the mean steady step, or else in all that is selected.
struct TimeSplit {
  /// A trace with ops has the classes of those in place of Compute and OutsideOnednn.
  enum class Part : uint8_t {
    Compute,
    Conversions,
    Creation,
    OutsideOnednn,
    Paused,
    Products,
    Convolutions,
    Attention,
    Normalization,
    Pooling,
    Activations,
    OtherOps,
    Python,
    BetweenOps,
    Idle
  };
  std::vector<std::pair<Part, double>> ms;  ///< the parts that are known
  double all_ms = 0;
  bool is_per_step = false;

  double of(Part part) const;
  /// Sets so much of the time between ops apart.
  void set_idle(double idle_ms);
};

TimeSplit::Part part_of(OpClass op_class);

TimeSplit time_split(const Profile& profile, const Selection& selection, bool is_per_step);

}  // namespace opscope
