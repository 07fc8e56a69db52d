#pragma once

// CLOCK_MONOTONIC for events, at a third of its cost. Each thread reads the real clock four times a
// millisecond at most, and in between adds what the processor's own counter has gained.

#include "profiler/capture/support.hpp"

namespace opscope::capture {

struct EventClock {
  uint64_t counter = 0;
  uint64_t valid_counts = 0;  ///< 0 while the counter's rate is in doubt
  int64_t ns = 0;
  double ns_per_count = 0;
  uint64_t rate_counter = 0;
  int64_t rate_ns = 0;
};
__attribute__((tls_model("initial-exec"))) inline thread_local constinit EventClock event_clock;

int64_t reset_event_clock();

inline int64_t event_ns() {
#ifdef __x86_64__
  const uint64_t counts = __builtin_ia32_rdtsc() - event_clock.counter;
  if (counts >= event_clock.valid_counts) return reset_event_clock();
  return event_clock.ns + static_cast<int64_t>(static_cast<double>(static_cast<int64_t>(counts)) *
                                               event_clock.ns_per_count);
#else
  return now_ns();
#endif
}

}  // namespace opscope::capture
