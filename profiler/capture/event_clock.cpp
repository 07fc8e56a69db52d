#include "profiler/capture/event_clock.hpp"

#include "profiler/capture/spool_writer.hpp"

namespace opscope::capture {

int64_t reset_event_clock() {
#ifdef __x86_64__
  constexpr uint64_t kSlowestReading = 1000;  // in counts; a slower one was interrupted
  constexpr int64_t kRateNs = 10'000'000;
  constexpr double kValidNs = 250'000, kAgreement = 1e-4;
  EventClock& clock = event_clock;
  const uint64_t before = __builtin_ia32_rdtsc();
  const int64_t ns = now_ns();
  const uint64_t after = __builtin_ia32_rdtsc();
  if (after - before > kSlowestReading || !recording_options().has_steady_counter) return ns;
  clock.counter = before + (after - before) / 2;
  clock.ns = ns;
  if (ns - clock.rate_ns < kRateNs) return ns;
  const double rate = static_cast<double>(ns - clock.rate_ns) /
                      static_cast<double>(clock.counter - clock.rate_counter);
  const bool agrees = __builtin_fabs(rate - clock.ns_per_count) < kAgreement * rate;
  clock = {clock.counter,
           agrees ? static_cast<uint64_t>(kValidNs / rate) : 0,
           ns,
           rate,
           clock.counter,
           ns};
  return ns;
#else
  return now_ns();
#endif
}

}  // namespace opscope::capture
