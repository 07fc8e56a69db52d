#include "traces/support/statistics.hpp"

#include <algorithm>
#include <numeric>

namespace opscope {

std::optional<double> quantile(std::vector<double>& values, double fraction) {
  if (values.empty()) return std::nullopt;
  const double position = fraction * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<ptrdiff_t>(position);
  std::nth_element(values.begin(), below, values.end());
  if (below + 1 == values.end()) return *below;
  const double above = *std::min_element(below + 1, values.end());
  return *below + (above - *below) * (position - static_cast<double>(below - values.begin()));
}

std::optional<double> median(std::vector<double> values) { return quantile(values, 0.5); }

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace opscope
