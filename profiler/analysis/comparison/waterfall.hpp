#pragma once

#include "profiler/analysis/comparison/compare.hpp"

namespace opscope {

/// The way from the total before to the total after, a row at a time.
struct Waterfall {
  enum class Kind : uint8_t { Before, After, Saved, Lost };
  struct Bar {
    Kind kind;
    std::vector<std::string> names;  ///< of its row; none for a total
    double from_ms = 0, length_ms = 0;
  };
  std::vector<Bar> bars;
  /// Above 0 where the changes are too small to show beside the totals.
  double axis_start_ms = 0;
};

Waterfall waterfall(const Comparison& comparison);

}  // namespace opscope
