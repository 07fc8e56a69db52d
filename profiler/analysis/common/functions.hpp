#pragma once

// The time outside ops, by the function that was running. It needs `record --stacks`.

#include "profiler/analysis/common/selection.hpp"

namespace opscope {

/// The selected ticks that have a stack and lie in no op. Of the threads that were blocked, only
/// those that call the model count: the others are waiting for work.
std::vector<const Tick*> ticks_outside_ops(const Profile& profile, const Selection& selection);

struct FunctionTime {
  std::string name;
  double ms = 0;
};

/// By the innermost Python function, or else the innermost native one. The longest come first.
std::vector<FunctionTime> time_by_function(const Profile& profile, const Selection& selection);

constexpr std::string_view kWaiting = "waiting";

}  // namespace opscope
