#include "traces/model/totals.hpp"

#include <algorithm>

namespace opscope {

void Totals::add(const Totals& other) {
  total_ms += other.total_ms;
  forced_reorder_ms += other.forced_reorder_ms;
  for (const auto count :
       {&Totals::calls, &Totals::reorder_calls, &Totals::cache_hits, &Totals::cache_misses}) {
    add_known(this->*count, other.*count);
  }
  for (const auto time :
       {&Totals::onednn_ms, &Totals::reorder_ms, &Totals::create_ms, &Totals::device_ms})
    add_known(this->*time, other.*time);
  min_ms = min_ms && other.min_ms ? std::min(min_ms, other.min_ms) : std::nullopt;
  max_ms = max_ms && other.max_ms ? std::max(max_ms, other.max_ms) : std::nullopt;
  ave_ms = p50_ms = p99_ms = std::nullopt;
}

}  // namespace opscope
