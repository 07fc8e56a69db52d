#pragma once

#include <cstdint>
#include <vector>

namespace opscope::tuning {

struct RaceTurn {
  size_t way = 0;
  bool is_timed = true;
};

/// Which way each request of a race gets. The ways take turns in a new random order each time, so
/// that neither a drift nor a pattern in the requests can favour one. `warmup_way` has the first
/// few.
std::vector<RaceTurn> race_schedule(size_t requests, double request_ms, size_t ways,
                                    size_t warmup_way, uint32_t seed);

}  // namespace opscope::tuning
