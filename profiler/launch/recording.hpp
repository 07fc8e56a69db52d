#pragma once

#include <memory>

#include "profiler/launch/supervisor.hpp"
#include "traces/model/trace.hpp"

namespace opscope::launch {

constexpr int64_t kDefaultDiskLimitMb = 4000;

struct Recording;

struct RecordOptions {
  Program program;
  std::string output;        ///< empty for NAME-TIMESTAMP.opscope
  std::string name;          ///< a program or file that gives NAME
  bool hooks_python = true;  ///< for a model's calls, its layers and its compiled kernels
  bool layers = false;
  bool shapes = false, memory = false, source = false, stacks = false;
  bool dispatch = false;
  bool patches = true;
  bool waits = false;  ///< for processes that outlive the command
  /// For the trace's "command"; the program's own words if empty.
  std::string shown_command;
  /// Our own runner explains its failures itself, and they leave no trace.
  bool is_runner = false;
  /// What the program is told outside its command. The trace replaces no file that they name.
  std::vector<std::string> other_arguments;
  Facts facts;
  /// The window to record: from so long after the start, and for so long or else to the end.
  std::chrono::nanoseconds delay{};
  std::optional<std::chrono::nanoseconds> duration;
  /// Gets the trace if the window ends before the program does. `record` then returns no trace.
  std::function<void(const Recording&)> on_window_end;
  /// For one run of many. If its time runs out, there is no trace.
  std::shared_ptr<Supervisor> supervisor;
  /// For the raw records; TMPDIR if empty.
  std::string temporary_folder;
  int64_t disk_limit_mb = kDefaultDiskLimitMb;  ///< for the raw records
};

struct Recording {
  Ending ending;
  Trace trace;
  std::string path;  ///< where the trace is; empty if it could not be saved
  /// What went wrong in making or saving the trace.
  std::vector<std::string> problems;
  int write_errno = 0;  ///< why its records or its trace could not be written, or 0
};

/// Runs the command under the recorder and saves the trace. Throws only before the command starts.
/// If it cannot be started, `ending.start_errno` says why.
Recording record(const RecordOptions& options);

}  // namespace opscope::launch
