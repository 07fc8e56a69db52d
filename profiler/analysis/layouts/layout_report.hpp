#pragma once

#include "layouts/conversions.hpp"
#include "profiler/analysis/common/selection.hpp"

namespace opscope {

struct LayoutOptions {
  size_t top = 0;  ///< 0 for every row
  Selection selection;
};

/// Every conversion, its cause and its cost.
Result layout_report(const Profile& profile, const Conversions& conversions,
                     const LayoutOptions& options = {});

/// A layout report's time by from and to alone, costliest first.
Table time_by_layout_pair(const Result& report);

/// One step as a chain of ops, with the layout on each link: the first selected step, or else the
/// first steady one.
Result layout_flow(const Profile& profile, const Conversions& conversions,
                   const Selection& selection = {});

}  // namespace opscope
