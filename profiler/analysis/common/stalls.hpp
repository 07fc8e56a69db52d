#pragma once

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

/// Events' times with the stalls taken out, so that one of those cannot decide a saving. A stall is
/// a steady event that takes far longer than any of its kind do with regularity.
class Stalls {
 public:
  explicit Stalls(const Profile& profile);

  /// The event's own time, or for a stall the longest that is usual.
  double usual_ms(uint32_t event) const;

 private:
  size_t kind_of(uint32_t event) const;

  const Trace* trace_;
  std::vector<double> longest_usual_ms_;  ///< by kind; 0 where too few ran to tell
};

}  // namespace opscope
