#pragma once

// Analyses whose results are meant to be plotted.

#include "profiler/analysis/common/group_keys.hpp"
#include "profiler/analysis/common/selection.hpp"

namespace opscope {

/// Running counts at up to `points` moments.
struct CacheHistory {
  std::vector<double> start_ms, hits, misses;
};
CacheHistory cache_history(const Profile& profile, const Selection& selection, size_t points);

struct RowDetails {
  std::vector<double> call_ms;
  std::vector<uint32_t> calls;
  /// Its primitives' descriptors and times, the costliest first.
  std::vector<std::pair<uint32_t, double>> primitives;
};

/// For the row of a report that has these names under these keys.
RowDetails row_details(const Profile& profile, const std::vector<GroupKey>& keys,
                       const std::vector<std::string>& names, const Selection& selection,
                       size_t depth = 0);

/// The bins are even on a logarithmic scale, since calls differ by factors.
struct Histogram {
  std::vector<double> edges_ms;             ///< one more than bins; none if there are no values
  std::vector<std::vector<double>> shares;  ///< by sample, then bin
};
Histogram histogram(const std::vector<std::vector<double>>& samples, size_t bins = 30);

}  // namespace opscope
