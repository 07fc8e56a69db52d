#include "profiler/tuning/trials/schedule.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "profiler/tuning/trials/requests.hpp"

namespace opscope::tuning {

std::vector<RaceTurn> race_schedule(size_t requests, double request_ms, size_t ways,
                                    size_t warmup_way, uint32_t seed) {
  // A switch leaves the caches cold for about a millisecond. Where that would show, a way keeps its
  // turn for some requests, and the first of them is not timed.
  constexpr double kColdShowsBelowMs = 30;
  constexpr size_t kLongestTurn = 4, kFewestTurns = 3;
  const size_t length = request_ms < kColdShowsBelowMs
                            ? std::clamp<size_t>(requests / (ways * kFewestTurns), 1, kLongestTurn)
                            : 1;
  std::vector<RaceTurn> turns(warmup_requests(requests), {warmup_way, false});
  std::vector<size_t> order(ways);
  std::iota(order.begin(), order.end(), 0);
  // The first ways are those that have had the fewest turns.
  order.resize(std::min(ways, requests - turns.size()));
  for (std::mt19937 random(seed); turns.size() < requests && !order.empty();) {
    std::ranges::shuffle(order, random);
    for (const size_t way : order) {
      for (size_t i = 0; i < length; ++i) turns.push_back({way, i > 0 || length < 3});
    }
  }
  return turns;
}

}  // namespace opscope::tuning
