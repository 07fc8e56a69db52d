#pragma once

// Page faults and allocations, for `record --memory` and for steps.

#include <cstdint>

namespace opscope::capture {

struct UsageCounts {
  int64_t page_faults = -1;  ///< below 0 for none measured
  int64_t allocated_bytes = 0;

  /// The process's faults and this thread's allocations so far. It takes a system call.
  static UsageCounts now();
  /// Those, if the recording is to measure every op and primitive.
  static UsageCounts now_if_asked();
  bool is_measured() const { return page_faults >= 0; }
  /// Not measured if these counts were not.
  UsageCounts until_now() const;
};

}  // namespace opscope::capture
