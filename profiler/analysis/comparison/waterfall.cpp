#include "profiler/analysis/comparison/waterfall.hpp"

#include <algorithm>
#include <cmath>

namespace opscope {

Waterfall waterfall(const Comparison& comparison) {
  using enum Waterfall::Kind;
  double level = comparison.total.before_ms;
  double lowest = level, highest = level;
  Waterfall result{{{Before, {}, 0, level}}};
  for (const ComparedRow& row : comparison.rows) {
    const double delta = row.judgement.after_ms - row.judgement.before_ms;
    result.bars.push_back({delta < 0 ? Saved : Lost, row.names,
                           std::max(std::min(level, level + delta), 0.0), std::abs(delta)});
    level += delta;
    lowest = std::min(lowest, level);
    highest = std::max(highest, level);
  }
  result.bars.push_back({After, {}, 0, comparison.total.after_ms});
  if (const double span = highest - lowest; span > 0 && span < highest / 5)
    result.axis_start_ms = lowest - span / 2;
  return result;
}

}  // namespace opscope
