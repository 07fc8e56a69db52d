#include "traces/totals.hpp"

#include <algorithm>
#include <functional>

namespace opscope {
namespace {

template <typename Number, typename Combine>
void combine(std::optional<Number>& own, const std::optional<Number>& other, Combine function) {
  own = own && other ? std::optional<Number>(function(*own, *other)) : std::nullopt;
}

}  // namespace

void Totals::add(const Totals& other) {
  total_ms += other.total_ms;
  for (const auto count :
       {&Totals::calls, &Totals::reorder_calls, &Totals::cache_hits, &Totals::cache_misses}) {
    combine(this->*count, other.*count, std::plus());
  }
  for (const auto time : {&Totals::onednn_ms, &Totals::reorder_ms, &Totals::create_ms})
    combine(this->*time, other.*time, std::plus());
  combine(min_ms, other.min_ms, [](double a, double b) { return std::min(a, b); });
  combine(max_ms, other.max_ms, [](double a, double b) { return std::max(a, b); });
  ave_ms = p50_ms = p99_ms = std::nullopt;
}

}  // namespace opscope
