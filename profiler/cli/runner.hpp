#pragma once

// Starting the runner. It checks these options itself, so that their values are listed once.

#include "profiler/cli/arguments.hpp"
#include "profiler/launch/recording.hpp"
#include "profiler/table/result.hpp"

namespace opscope::cli {

/// The decisions that a framework makes.
Options switch_options();
/// Threads, seed and runner, which every command of the runner takes.
Options machine_options();
Options feed_options();
Options optimizer_options();
Options data_options();

std::string find_runner(const Arguments& arguments);

/// How to start and record the runner for `command`, on the MODEL operand and these options.
launch::RecordOptions runner_launch(const std::string& command, const Arguments& arguments,
                                    const Options& passed);

/// A file that a child process inherits, and that is gone with its last user.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents = {});
  ~MemoryFile();
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;

  int descriptor() const { return descriptor_; }
  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }
  std::string read() const;

 private:
  int descriptor_;
};

struct Answer {
  /// Absent if the runner failed, in which case it has said why.
  std::optional<Result> result;
  int exit_status = 0;
};

/// Runs it for its result, and records it if `options` names an output.
Answer ask_runner(launch::RecordOptions options);

}  // namespace opscope::cli
