#pragma once

#include "profiler/analysis/cache/cache_model.hpp"
#include "profiler/analysis/common/costs.hpp"

namespace opscope {

struct CacheOptions {
  std::vector<int64_t> capacities;  ///< empty for a spread around what the trace needs
  bool lists_misses = false;
  Selection selection;  ///< of the counts and misses; predictions are for the whole run
};

struct CacheReport {
  PrimitiveCosts costs;
  int64_t first_uses = 0, new_shapes = 0, evictions = 0;
  int64_t distinct = 0, sufficient_capacity = 0, unexplained_misses = 0;  ///< as in CacheModel
  std::optional<double> mb_per_entry;
  std::vector<std::pair<int64_t, CacheModel::Prediction>> at_capacities;

  struct Miss {
    uint32_t event;
    MissReason reason;
    std::vector<Axis> varying_sizes;  ///< of a new shape
  };
  std::optional<std::vector<Miss>> misses;  ///< in order, if asked for
};

/// Throws if the trace does not say which creations were hits.
CacheReport cache_report(const Profile& profile, const CacheModel& model,
                         const CacheOptions& options = {});

}  // namespace opscope
