#pragma once

#include "profiler/launch/child_process.hpp"
#include "profiler/launch/process_tree.hpp"

namespace opscope::launch {

/// Told, at ever longer intervals, how long a run has lasted and which processes it has.
using WaitingObserver =
    std::function<void(std::chrono::seconds, const std::vector<std::string>& processes)>;

/// Watches over one run of many. Whatever the run has started is ended when this dies.
class Supervisor {
 public:
  using Clock = std::chrono::steady_clock;
  /// After this long, a request to stop is enforced.
  static constexpr std::chrono::seconds kTimeToStop{3};

  std::optional<std::chrono::duration<double>> time_limit;
  WaitingObserver on_waiting;
  std::function<void()> on_tick;

  /// For a run that is not recorded.
  Ending run(Program program);
  void tick();
  /// In the guardian, if we are killed.
  static void kill_below(int pid);

  std::vector<int> processes() const { return scope_.processes(); }
  void end_processes();
  bool has_timed_out() const { return has_timed_out_; }

 private:
  ProcessScope scope_;
  Clock::time_point start_ = Clock::now(), kill_time_ = Clock::time_point::max();
  std::chrono::seconds next_telling_{10};
  bool has_timed_out_ = false;
};

}  // namespace opscope::launch
