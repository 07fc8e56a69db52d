#pragma once

#include "profiler/analysis/cache/cache_model.hpp"
#include "profiler/analysis/common/selection.hpp"

namespace opscope {

struct CacheOptions {
  std::vector<int64_t> capacities;  ///< empty for a spread around what the trace needs
  /// The rows are then the misses, and the capacities become a section.
  bool lists_misses = false;
  Selection selection;  ///< of the counts and misses; predictions are for the whole run
};

/// Throws if the trace does not say which creations were hits.
Result cache_report(const Profile& profile, const CacheModel& model,
                    const CacheOptions& options = {});

}  // namespace opscope
