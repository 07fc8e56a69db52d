#pragma once

// Reads a recording that another process is still making.

#include "profiler/launch/spool_folder.hpp"
#include "traces/model/trace.hpp"

namespace opscope::launch {

void leave_facts_for_snapshots(const Facts& facts, const SpoolFolder& folder);

/// Every event that has finished. `pid` is that of `record`, or of any process that it records.
Trace take_snapshot(int pid);

}  // namespace opscope::launch
