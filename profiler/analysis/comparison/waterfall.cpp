#include "profiler/analysis/comparison/waterfall.hpp"

#include <algorithm>
#include <cmath>

namespace opscope {

Waterfall waterfall(const Comparison& comparison) {
  using enum Waterfall::Kind;
  double level = comparison.total.before_ms;
  Waterfall result{{{Before, {}, 0, level}}};
  for (const ComparedRow& row : comparison.rows) {
    const double delta = row.judgement.after_ms - row.judgement.before_ms;
    result.bars.push_back({delta < 0 ? Saved : Lost, &row,
                           std::max(std::min(level, level + delta), 0.0), std::abs(delta)});
    level += delta;
  }
  result.bars.push_back({After, {}, 0, comparison.total.after_ms});
  return result;
}

}  // namespace opscope
