#include "profiler/launch/supervisor.hpp"

#include <csignal>

namespace opscope::launch {

Ending Supervisor::run(Program program) {
  program.time_to_stop = kTimeToStop;
  return run_child(program, {.tick = [this] { tick(); }, .orphaned = kill_below});
}

void Supervisor::kill_below(int pid) {
  for (const int below : descendants_of(pid)) kill(below, SIGKILL);
}

void Supervisor::end_processes() {
  for (const int pid : processes()) kill(pid, SIGTERM);
  kill_time_ = Clock::now() + kTimeToStop;
}

void Supervisor::tick() {
  const auto now = Clock::now();
  has_timed_out_ = time_limit && now - start_ > *time_limit;
  if (has_timed_out_ || now > kill_time_) {
    for (const int pid : processes()) kill(pid, SIGKILL);
    return;
  }
  if (on_waiting && now - start_ >= next_telling_) {
    std::vector<std::string> names;
    for (const int pid : processes()) names.push_back(describe_process(pid));
    on_waiting(next_telling_, names);
    next_telling_ *= 2;
  }
  if (on_tick) on_tick();
}

}  // namespace opscope::launch
