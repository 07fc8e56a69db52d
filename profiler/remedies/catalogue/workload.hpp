#pragma once

#include "traces/model/trace.hpp"

namespace opscope::remedies {

/// What a run did, as far as the choice of remedies depends on it.
struct Workload {
  /// The trace's ops must have been classified.
  explicit Workload(const Trace& trace);

  Facts facts;
  bool uses_onednn = false, is_training = false, is_one_process = true;
  bool has_convolutions = false, has_batch_norm = false, has_products = false;
  int64_t cache_misses = 0;
  /// For a server: the most requests that it had in hand at once.
  std::optional<int64_t> callers;
};

}  // namespace opscope::remedies
