#pragma once

#include "profiler/analysis/comparison/step_ops.hpp"

namespace opscope::comparison {

/// For each op that is new and does the work of an old one, the name of that one. Calls are paired
/// within a class: by layer, then by shape, and last where neither can be compared.
std::map<std::string, std::string> replaced_ops(const std::vector<StepOp>& before,
                                                const std::vector<StepOp>& after);

}  // namespace opscope::comparison
