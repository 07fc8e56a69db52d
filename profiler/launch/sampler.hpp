#pragma once

#include <map>
#include <optional>

#include "profiler/launch/thread_sampler.hpp"

namespace opscope::launch {

/// On the clock of the recorder's events.
int64_t monotonic_ns();

/// Reads the recorded processes' counts from outside, and keeps them in the spool.
class Sampler {
 public:
  explicit Sampler(const SpoolFolder& folder);

  void sample_if_due();
  void sample_all();
  /// The last counts of a process that has exited and is not yet reaped.
  void sample_ended(int pid);

 private:
  struct Watched {
    int64_t rank = -1;
    std::optional<std::string> quota_statistics;
    int64_t throttled_before_ns = 0;
    spool::SampleRecord last{};
  };

  Watched& watch(int pid);
  void sample(int pid);
  void store();

  const SpoolFolder& folder_;
  ThreadSampler threads_{folder_};
  std::string name_;
  std::map<int, Watched> watched_;
  std::vector<spool::SampleRecord> samples_;
  size_t stored_ = 0;
  int64_t interval_ns_, due_ns_ = 0;
};

/// Every other sample of each process, with its first and its last.
std::vector<spool::SampleRecord> thinned(const std::vector<spool::SampleRecord>& samples);

}  // namespace opscope::launch
