#pragma once

#include "profiler/analysis/comparison/compare.hpp"
#include "profiler/tuning/result/tuning.hpp"

namespace opscope::present {

struct PageSources {
  Runs before;  ///< empty unless two sides are compared
  Runs after;   ///< the page has the details of the first
  std::optional<tuning::Tuning> tuning;
};

/// One file that loads nothing, and whose size does not grow with the trace.
std::string html_page(const PageSources& sources);

}  // namespace opscope::present
