#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace opscope {

/// What either term does not know, the sum does not know.
template <typename Number>
void add_known(std::optional<Number>& sum, const std::optional<Number>& term) {
  sum = sum && term ? std::optional<Number>(*sum + *term) : std::nullopt;
}

/// One row of a profile: from another profiler's table, or summed from events.
struct Totals {
  std::string name, layer, impl, thread;
  double total_ms = 0;
  std::optional<int64_t> calls, reorder_calls, cache_hits, cache_misses;
  std::optional<double> min_ms, max_ms, ave_ms, p50_ms, p99_ms, onednn_ms, reorder_ms, create_ms;
  std::optional<double> device_ms;  ///< on a GPU, beside `total_ms` on the host
  std::string shape, rank;
  double forced_reorder_ms = 0;  ///< that converted its inputs, since it cannot take their layout

  void add(const Totals& other);
};

}  // namespace opscope
