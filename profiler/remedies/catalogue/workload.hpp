#pragma once

#include "traces/model/trace.hpp"

namespace opscope::remedies {

/// What a run did, as far as the choice of remedies depends on it.
struct Workload {
  /// The trace's ops must have been classified.
  explicit Workload(const Trace& trace);

  Framework framework() const { return facts.main_framework().framework; }
  bool can_run_bf16() const { return facts.cpu_isa.only().value_or(Isa()).has_bf16; }

  Facts facts;
  bool uses_onednn = false, is_training = false, is_one_process = true;
  bool has_convolutions = false, has_batch_norm = false, has_products = false;
  bool has_conversion_nodes = false, builds_input_pipelines = false;
  bool has_varying_shapes = false;  ///< primitives were still being created late in the run
  int64_t cache_misses = 0;
  /// For a server: the most requests that it had in hand at once.
  std::optional<int64_t> callers;
};

}  // namespace opscope::remedies
