#pragma once

#include "profiler/analysis/common/profile.hpp"
#include "profiler/table/result.hpp"

namespace opscope {

/// A command for oneDNN's benchdnn for each of the costliest primitives of the steady steps.
Result benchdnn_commands(const Profile& profile, size_t most);

}  // namespace opscope
