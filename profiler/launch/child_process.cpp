#include "profiler/launch/child_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "profiler/launch/process_files.hpp"
#include "profiler/launch/process_tree.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

/// The mask that we were started with, which is the one that a child must get.
sigset_t original_mask;
int deferrals = 0;

sigset_t relayed_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : kStopSignals) sigaddset(&signals, signal);
  for (const int signal : {SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD}) sigaddset(&signals, signal);
  return signals;
}

/// One that is ignored, as under nohup, still reaches us while it is blocked.
bool asks_to_stop(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler != SIG_IGN && std::ranges::count(kStopSignals, signal) > 0;
}

pid_t checked_fork() {
  const pid_t pid = fork();
  if (pid < 0) throw Error("cannot start a process: {}", std::strerror(errno));
  return pid;
}

/// An idle process in our group, with two jobs. A signal does not say whether it was sent to the
/// whole group, but if it was, this process has it too. And SIGKILL cannot be passed on, though
/// whoever sends it to us means the program, so this process kills the program when we are gone.
/// The kernel's parent-death signal could do that, but could not be taken back.
class Guardian {
 public:
  explicit Guardian(const Watcher& watcher) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
    pid_ = checked_fork();
    close(ends[pid_ == 0 ? 0 : 1]);
    socket_ = ends[pid_ == 0 ? 1 : 0];
    if (pid_ == 0) serve(watcher);
  }
  ~Guardian() {
    close(socket_);
    if (pid_ > 0) waitpid(pid_, nullptr, 0);
  }
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;

  /// 0 for none.
  void guard(pid_t program) const { send_request({Request::Kind::Guard, program}); }
  bool also_got(int signal) const {
    bool got = false;
    return send_request({Request::Kind::AskForSignal, signal}) && read(socket_, &got, 1) == 1 &&
           got;
  }

 private:
  struct Request {
    enum class Kind : uint8_t { Guard, AskForSignal } kind;
    int number;
  };

  bool send_request(const Request& request) const {
    return send(socket_, &request, sizeof request, MSG_NOSIGNAL) > 0;
  }

  [[noreturn]] void serve(const Watcher& watcher) const {
    // Under our own name, `pkill opscope` would look like a signal to the group.
    prctl(PR_SET_NAME, kGuardianName);
    pid_t program = 0;
    for (Request request{}; read(socket_, &request, sizeof request) == sizeof request;) {
      if (request.kind == Request::Kind::Guard) {
        program = request.number;
        continue;
      }
      sigset_t asked;
      sigemptyset(&asked);
      sigaddset(&asked, request.number);
      const timespec patience{0, 20'000'000};
      const bool got = sigtimedwait(&asked, nullptr, &patience) == request.number;
      send(socket_, &got, 1, MSG_NOSIGNAL);
    }
    if (program != 0 && watcher.orphaned) watcher.orphaned(program);
    if (program != 0) kill(program, SIGKILL);
    _exit(0);
  }

  pid_t pid_ = -1;
  int socket_ = -1;
};

[[noreturn]] void start_in_child(const Program& program, int error_pipe) {
  if (program.output_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
  int error = 0;
  if (!program.output_file.empty()) {
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    const int output =
        open(program.output_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (output < 0) error = errno;
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
  }
  sigprocmask(SIG_SETMASK, &original_mask, nullptr);
  if (error == 0) error = replace_self_with(program);
  [[maybe_unused]] const ssize_t ignored = write(error_pipe, &error, sizeof error);
  _exit(status_of_failed_start(error));
}

/// Leaves the child to be reaped.
bool has_ended(pid_t child) {
  siginfo_t state{};
  return waitid(P_PID, static_cast<id_t>(child), &state, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         state.si_pid != 0;
}

/// Passes signals on until the child has ended, or is to run on without us.
void wait_for_child(pid_t child, const Program& program, const Watcher& watcher,
                    const Guardian& guardian, Ending& ending) {
  const sigset_t signals = relayed_signals();
  const timespec interval{0, std::chrono::nanoseconds(kWatchInterval).count()};
  auto deadline = std::chrono::steady_clock::time_point::max();
  bool has_let_go = false;
  while (!has_ended(child)) {
    // Nothing outlives the first process of a container, so that one goes on passing signals.
    if (!has_let_go && watcher.lets_go && watcher.lets_go() && getpid() != 1) {
      has_let_go = true;
      guardian.guard(0);
    }
    if (watcher.tick) watcher.tick();
    if (std::chrono::steady_clock::now() > deadline) kill(child, SIGKILL);
    siginfo_t origin{};
    const int signal = sigtimedwait(&signals, &origin, &interval);
    if (signal <= 0 || signal == SIGCHLD) continue;
    const bool reached_child = guardian.also_got(signal) && getpgid(child) == getpgrp();
    const bool is_ours_alone = !reached_child && origin.si_pid != child;
    if (asks_to_stop(signal)) {
      ending.interruption = signal;
      ending.runs_on = has_let_go && is_ours_alone;
      if (ending.runs_on) return;
      if (program.time_to_stop)
        deadline = std::min(deadline, std::chrono::steady_clock::now() + *program.time_to_stop);
    }
    if (is_ours_alone) kill(child, signal);
  }
}

}  // namespace

void Program::extend_path(const char* variable, const std::string& before,
                          const std::string& after) {
  const char* inherited = std::getenv(variable);
  std::string& path =
      variables.try_emplace(variable, inherited != nullptr ? inherited : "").first->second;
  std::vector<std::string> parts{before, path, after};
  std::erase(parts, "");
  path = join(parts, ":");
}

int replace_self_with(const Program& program) {
  for (const auto& [name, value] : program.variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<std::string> words = program.command;
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
  return errno;
}

StopsDeferred::StopsDeferred() {
  const sigset_t signals = relayed_signals();
  if (deferrals++ == 0) sigprocmask(SIG_BLOCK, &signals, &original_mask);
}

StopsDeferred::~StopsDeferred() {
  if (--deferrals > 0) return;
  const sigset_t signals = relayed_signals();
  const timespec no_wait{};
  while (sigtimedwait(&signals, nullptr, &no_wait) > 0) {
  }
  sigprocmask(SIG_SETMASK, &original_mask, nullptr);
}

bool StopsDeferred::arrives_within(std::chrono::milliseconds time) {
  const sigset_t signals = relayed_signals();
  const timespec timeout{time.count() / 1000, time.count() % 1000 * 1'000'000};
  const int signal = sigtimedwait(&signals, nullptr, &timeout);
  return signal > 0 && asks_to_stop(signal);
}

Ending run_child(const Program& program, const Watcher& watcher) {
  const StopsDeferred deferred;
  // An ignored SIGCHLD would discard the child's status. The child still inherits it.
  const auto inherited_handler = std::signal(SIGCHLD, SIG_DFL);
  const Guardian guardian(watcher);
  std::array<int, 2> error_pipe{};
  if (pipe2(error_pipe.data(), O_CLOEXEC) != 0)
    throw Error("cannot make a pipe: {}", std::strerror(errno));
  const pid_t child = checked_fork();
  if (child == 0) {
    std::signal(SIGCHLD, inherited_handler);
    guardian.guard(getpid());
    start_in_child(program, error_pipe[1]);
  }
  close(error_pipe[1]);
  Ending ending;
  if (read(error_pipe[0], &ending.start_errno, sizeof ending.start_errno) <= 0)
    ending.start_errno = 0;
  close(error_pipe[0]);

  wait_for_child(child, program, watcher, guardian, ending);
  guardian.guard(0);
  if (ending.runs_on) {
    ending.signal = ending.interruption;
    ending.exit_code = 128 + ending.signal;
    return ending;
  }
  if (watcher.ended) watcher.ended(child);
  int status = 0;
  rusage usage{};
  wait4(child, &status, 0, &usage);
  // The kernel's figure includes the copy of us that the child was before its exec.
  constexpr int64_t kGrowthBeforeExec = 1 << 20;
  const auto own = read_process_counts(getpid());
  if (own && usage.ru_maxrss * 1024 > own->peak_resident_bytes + kGrowthBeforeExec)
    ending.peak_resident_bytes = usage.ru_maxrss * 1024;
  std::signal(SIGCHLD, inherited_handler);
  ending.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  ending.exit_code = ending.signal != 0 ? 128 + ending.signal : WEXITSTATUS(status);
  return ending;
}

int start_child(const Program& program) {
  const pid_t child = fork();
  if (child == 0) start_in_child(program, -1);
  return child;
}

int pass_on(const Ending& ending) {
  if (ending.signal != 0) {
    // Our core file would replace the program's.
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, ending.signal);
    std::signal(ending.signal, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    raise(ending.signal);
  }
  return ending.exit_code;
}

std::string signal_name(int signal) {
  return fmt::format("signal {} ({})", signal, strsignal(signal));
}

}  // namespace opscope::launch
