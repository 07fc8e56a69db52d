#pragma once

// What the rest of the recorder needs of the sampling of threads. docs/reports.md gives the method.

#include <atomic>

#include "traces/file/spool_layout.hpp"

namespace opscope::capture {

extern std::atomic<bool> sampling_is_due;
void start_sampling();

/// A process is sampled from its first event on, so one that runs no model is left alone.
inline void sample_from_now_on() {
  if (sampling_is_due.load(std::memory_order_relaxed)) start_sampling();
}

/// Notes the libraries that have been loaded, and where this thread's Python frames are.
void refresh_sampling();

/// The calling thread's counts. It takes two system calls.
spool::ClockRecord own_clock();

}  // namespace opscope::capture
