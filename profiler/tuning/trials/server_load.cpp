#include "profiler/tuning/trials/server_load.hpp"

#include <sys/wait.h>

#include "profiler/launch/process_files.hpp"

namespace opscope::tuning {

ServerLoad::ServerLoad(launch::Supervisor& server, launch::Program load, size_t count,
                       std::function<void(size_t)> before_load)
    : server_(&server),
      load_(std::move(load)),
      count_(count),
      before_load_(std::move(before_load)) {}

void ServerLoad::tick() {
  if (state_ == State::Starting) return wait_until_ready();
  int status = 0;
  if (state_ != State::Loading || waitpid(load_pid_, &status, WNOHANG) == 0) return;
  load_status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  if (load_status_ != 0) return end(State::LoadFailed);
  started_ < count_ ? start_load() : end(State::Finished);
}

void ServerLoad::wait_until_ready() {
  using namespace std::chrono_literals;
  constexpr auto kBetweenLooks = 250ms;
  constexpr auto kLongestIdle = 30s, kLongestLoading = 60s;
  const auto now = Clock::now();
  if (now - looked_ < kBetweenLooks) return;
  const std::vector<int> pids = server_->processes();
  int64_t cpu_ns = 0;
  for (const int pid : pids) {
    if (const auto counts = launch::read_process_counts(pid))
      cpu_ns += counts->user_ns + counts->system_ns;
  }
  const std::chrono::nanoseconds used(std::abs(cpu_ns - std::exchange(cpu_ns_, cpu_ns)));
  const bool is_busy = 10 * used > now - std::exchange(looked_, now);
  if (used.count() > 0) last_busy_ = now;
  if (!listening_since_ && launch::is_listening(pids)) listening_since_ = now;
  // A server with forked workers listens while they still load the model.
  if (listening_since_ && (!is_busy || now - *listening_since_ > kLongestLoading))
    return start_load();
  if (!listening_since_ && now - last_busy_ > kLongestIdle) end(State::NeverListened);
}

void ServerLoad::start_load() {
  before_load_(started_++);
  load_pid_ = launch::start_child(load_);
  state_ = State::Loading;
  if (load_pid_ < 0) end(State::LoadFailed);
}

void ServerLoad::end(State state) {
  state_ = state;
  server_->end_processes();
}

}  // namespace opscope::tuning
