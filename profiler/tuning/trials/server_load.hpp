#pragma once

// Waits until a server is ready, runs a load against it some times, and then ends the server.

#include "profiler/launch/supervisor.hpp"

namespace opscope::tuning {

class ServerLoad {
 public:
  /// `before_load` gets each load's number, from 0.
  ServerLoad(launch::Supervisor& server, launch::Program load, size_t count,
             std::function<void(size_t)> before_load);

  void tick();

  enum class State : uint8_t { Starting, Loading, Finished, NeverListened, LoadFailed };
  State state() const { return state_; }
  int load_status() const { return load_status_; }

 private:
  using Clock = launch::Supervisor::Clock;
  void wait_until_ready();
  void start_load();
  void end(State state);

  launch::Supervisor* server_;
  launch::Program load_;
  size_t count_, started_ = 0;
  std::function<void(size_t)> before_load_;
  State state_ = State::Starting;
  int load_pid_ = -1, load_status_ = 0;
  int64_t cpu_ns_ = 0;
  Clock::time_point looked_ = Clock::now(), last_busy_ = looked_;
  std::optional<Clock::time_point> listening_since_;
};

}  // namespace opscope::tuning
