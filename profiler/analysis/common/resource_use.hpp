#pragma once

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

/// What the kernel counted in a mean steady step.
struct ResourceUse {
  std::optional<double> page_faults, system_ms, throttled_ms;
};

/// Steps always count their faults, but ops and primitives only with `record --memory`.
bool measured_memory(const Trace& trace);

/// From the launcher's samples, but faults are exact where the steps counted their own.
ResourceUse steady_resource_use(const Profile& profile);

}  // namespace opscope
