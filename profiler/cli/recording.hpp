#pragma once

#include "profiler/cli/child_process.hpp"
#include "traces/model/trace.hpp"

namespace opscope::cli {

struct RecordOptions {
  Launch launch;
  std::string output;  ///< empty for NAME-TIMESTAMP.opscope
  std::string name;    ///< a program or file that gives NAME
  bool layers = false;
  bool dispatch = false;
  bool patches = true;
  bool waits = false;  ///< for processes that outlive the command
  /// For the trace's "command"; the launch's own words if empty.
  std::string shown_command;
  /// Our own runner explains its failures itself, and they leave no trace.
  bool is_runner = false;
  Facts facts;
};

struct Recording {
  Ending ending;
  Trace trace;
  std::string path;  ///< where the trace is; empty if it could not be saved
};

/// Runs the command under the recorder and saves the trace. Throws only before the command starts.
Recording record(const RecordOptions& options);

}  // namespace opscope::cli
