#pragma once

#include <future>
#include <thread>

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

/// Starts a pass over the events on another thread, if there are enough of them to pay for one, and
/// a core is left beside the `running` passes.
template <typename Pass>
auto beside(const Profile& profile, unsigned running, Pass pass) {
  constexpr uint32_t kWorthAThread = 100'000;
  const bool pays =
      profile.trace.events.size() > kWorthAThread && running < std::thread::hardware_concurrency();
  return std::async(pays ? std::launch::async | std::launch::deferred : std::launch::deferred,
                    std::move(pass));
}

}  // namespace opscope
