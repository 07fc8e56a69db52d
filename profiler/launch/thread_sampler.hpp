#pragma once

#include <map>

#include "profiler/launch/spool_folder.hpp"

namespace opscope::launch {

/// Reads how long each thread has run and waited for a CPU, and keeps that in the spool.
class ThreadSampler {
 public:
  explicit ThreadSampler(const SpoolFolder& folder) : folder_(folder) {}

  /// The more threads there are, the less often, so that it takes next to none of a CPU.
  void sample_if_due(const std::vector<int>& pids);

 private:
  const SpoolFolder& folder_;
  std::map<int, int64_t> run_ns_;  ///< by thread
  size_t stored_ = 0;
  int64_t previous_ns_ = 0, due_ns_ = 0;
};

}  // namespace opscope::launch
