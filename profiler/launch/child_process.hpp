#pragma once

#include <cerrno>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace opscope::launch {

struct Ending {
  int exit_code = 0;
  int signal = 0;        ///< that ended the program, or 0
  int interruption = 0;  ///< the last request to stop that arrived while it ran, or 0
  bool runs_on = false;  ///< we were asked to stop after letting go of it
  int start_errno = 0;   ///< why it never started, or 0
  /// Of the largest among it and the descendants that were waited for; 0 if that is unknown.
  int64_t peak_resident_bytes = 0;
};

constexpr std::chrono::milliseconds kWatchInterval(20);

/// What to do while a program runs. Each may be empty, and none may throw.
struct Watcher {
  std::function<void()> tick;          ///< at least once in each kWatchInterval
  std::function<void(int pid)> ended;  ///< while /proc still has the program's last counts
  /// Once this holds, the program no longer depends on us: whatever ends us leaves it running.
  std::function<bool()> lets_go;
  /// Runs in another process if we are killed, just before the program is.
  std::function<void(int pid)> orphaned;
};

struct Program {
  std::vector<std::string> command;
  std::map<std::string, std::string> variables;  ///< on top of our own
  /// Sends the program's standard output to our standard error, to keep ours for a result.
  bool output_to_stderr = false;
  /// Or both of its streams to this private file, with nothing on its standard input.
  std::string output_file;
  /// It is killed if it has not ended so long after a request to stop.
  std::optional<std::chrono::seconds> time_to_stop;

  /// Puts entries around those of a search path, such as LD_PRELOAD.
  void extend_path(const char* variable, const std::string& before, const std::string& after = "");
};

/// Becomes the program. If it returns, it gives the errno of why it could not.
int replace_self_with(const Program& program);
/// As a shell has it.
inline int status_of_failed_start(int error) { return error == ENOENT ? 127 : 126; }

/// Runs a program with our streams, signal mask and process group, and waits for it. A signal sent
/// to us alone is passed on; one sent to the whole group, as Ctrl-C is, has reached it already.
Ending run_child(const Program& program, const Watcher& watcher = {});

/// Starts a program beside the one that is being waited for, and gives its id or -1. The caller
/// reaps it.
int start_child(const Program& program);

/// Ends this process as the child ended, so that a shell or a parent sees the same status.
int pass_on(const Ending& ending);

std::string signal_name(int signal);

/// Holds requests to stop until it dies, so that a second Ctrl-C cannot lose a finished recording.
class StopsDeferred {
 public:
  StopsDeferred();
  ~StopsDeferred();
  StopsDeferred(const StopsDeferred&) = delete;
  StopsDeferred& operator=(const StopsDeferred&) = delete;

  /// Sleeps, and wakes early for a request to stop. Only while one of these lives.
  static bool arrives_within(std::chrono::milliseconds time);
};

}  // namespace opscope::launch
