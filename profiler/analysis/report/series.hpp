#pragma once

// Analyses whose rows are meant to be plotted.

#include "profiler/analysis/common/group_keys.hpp"
#include "profiler/analysis/common/selection.hpp"

namespace opscope {

/// `start_ms`, `hits`, `misses`: running counts at up to `points` moments.
Table cache_history(const Profile& profile, const Selection& selection, size_t points);

struct RowDetails {
  std::vector<double> call_ms;
  /// Its costliest primitives, in plain words.
  std::vector<std::string> descriptions;
};

/// For the row of a report that has these names under these keys.
RowDetails row_details(const Profile& profile, const std::vector<GroupKey>& keys,
                       const std::vector<std::string>& names, const Selection& selection);

/// `from_ms`, `to_ms`, and per sample the share of its values in the bin. The bins are even on a
/// logarithmic scale, since calls differ by factors.
Table histogram(const std::vector<std::vector<double>>& samples, size_t bins = 30);

}  // namespace opscope
