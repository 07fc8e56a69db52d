#pragma once

// Reads a recording that another process is still making.

#include "profiler/launch/spool_folder.hpp"
#include "traces/model/trace.hpp"

namespace opscope::launch {

void leave_facts_for_snapshots(const Facts& facts, const SpoolFolder& folder);

/// Times on the monotonic clock.
struct Period {
  int64_t start_ns = 0, end_ns = 0;
};

/// Every event that has finished, or that lies in the period.
/// `pid` is that of `record`, or of any process that it records.
Trace take_snapshot(int pid, const std::optional<Period>& period = std::nullopt);

}  // namespace opscope::launch
