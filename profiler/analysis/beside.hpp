#pragma once

#include <future>

#include "profiler/analysis/profile.hpp"

namespace opscope {

/// Starts a pass over the events on another thread, if there are enough of them to pay for one.
template <typename Pass>
auto beside(const Profile& profile, Pass pass) {
  constexpr uint32_t kWorthAThread = 100'000;
  const bool is_long = profile.trace.events.size() > kWorthAThread;
  return std::async(is_long ? std::launch::async | std::launch::deferred : std::launch::deferred,
                    std::move(pass));
}

}  // namespace opscope
