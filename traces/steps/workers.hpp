#pragma once

#include "traces/steps/lane.hpp"
#include "traces/steps/steps.hpp"

namespace opscope {

/// Gives each event that is in no lane, such as a data loader's, to the step that began last before
/// it: one of its own process, if that has any. `step_of_event` holds indices into `steps`.
void share_steps_with_workers(const Trace& trace, const Nesting& nesting,
                              const std::vector<Lane>& lanes, std::vector<Step>& steps,
                              std::vector<uint32_t>& step_of_event);

}  // namespace opscope
