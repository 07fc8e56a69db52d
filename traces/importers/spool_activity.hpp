#pragma once

// Turns the spool's records of threads into pools, loads, ticks and stacks.

#include <filesystem>

#include "traces/model/trace.hpp"

namespace opscope::spool {

/// By tid, a process's threads that have events.
using KnownThreads = std::map<int32_t, uint32_t>;

struct RecordedImage {
  uint32_t process = 0;
  KnownThreads threads;
};
using RecordedImages = std::map<uint64_t, RecordedImage>;

/// Needs the trace's events, in any order. Only a trace that has no process gains any.
void add_activity(Trace& trace, const std::filesystem::path& folder, RecordedImages images,
                  int64_t from_ns, int64_t until_ns);

/// A ClockRecord or a CallCountsRecord.
void add_counts(Activity& activity, uint32_t thread, std::string_view record, int64_t from_ns);

}  // namespace opscope::spool
