#pragma once

#include "profiler/analysis/comparison/compare.hpp"

namespace opscope {

/// The way from the total before to the total after, a row at a time.
struct Waterfall {
  enum class Kind : uint8_t { Before, After, Saved, Lost };
  struct Bar {
    Kind kind;
    const ComparedRow* row = nullptr;  ///< none for a total
    double from_ms = 0, length_ms = 0;
  };
  std::vector<Bar> bars;
};

Waterfall waterfall(const Comparison& comparison);

}  // namespace opscope
