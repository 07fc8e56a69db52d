#pragma once

// Starts the runner, hands it a request and takes its reply.

#include "profiler/launch/recording.hpp"
#include "profiler/messages/messages.hpp"

namespace opscope::launch {

/// The runner that ships with opscope, or one on PATH. Throws what to install if there is none.
std::string default_runner();

struct RunnerJob {
  std::string runner;  ///< its path
  messages::Request request;
  bool records = false;
  /// Its command is filled in from the above. Without `records`, only `program` counts.
  RecordOptions options;
};

struct RunnerOutcome {
  Recording recording;  ///< without `records`, only its ending
  /// Absent unless the runner ended well. It explains its own failures on standard error.
  std::optional<messages::Reply> reply;
};

RunnerOutcome ask_runner(const RunnerJob& job);

/// Throws if the runner never started, or crashed: it cannot explain those itself.
void throw_if_unexplained(const std::string& runner, const Ending& ending);

}  // namespace opscope::launch
