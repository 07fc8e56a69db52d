#pragma once

#include <future>
#include <thread>

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

/// Runs passes over the events on other threads, while there are cores for them and enough events
/// to pay for a thread. Any other pass runs when its result is asked for.
class BackgroundPasses {
 public:
  explicit BackgroundPasses(const Profile& profile)
      : idle_cores_(profile.trace.events.size() > kWorthAThread
                        ? static_cast<int>(std::thread::hardware_concurrency()) - 1
                        : 0) {}

  template <typename Pass>
  auto start(Pass pass) {
    return std::async(
        idle_cores_-- > 0 ? std::launch::async | std::launch::deferred : std::launch::deferred,
        std::move(pass));
  }

 private:
  static constexpr uint32_t kWorthAThread = 100'000;
  int idle_cores_;
};

}  // namespace opscope
