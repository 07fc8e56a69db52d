#pragma once

#include "profiler/analysis/common/profile.hpp"

namespace opscope::comparison {

/// An outermost op, as far as it helps to find the same work in another run.
struct StepOp {
  std::string name;
  std::string layer, shape;  ///< empty if unknown
  OpMeaning meaning;
  size_t fusions = 0;  ///< its kernels' post-ops, and a convolution's bias
  std::string block;   ///< around its layer, which a rewritten graph may have renamed
};

/// Those of a typical step in order, or of the whole run if it has no steady step.
std::vector<StepOp> ops_of_one_step(const Profile& run);

}  // namespace opscope::comparison
