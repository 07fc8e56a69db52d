#pragma once

// What the commands that use the runner share. It checks these options itself, so that their values
// are listed once.

#include "profiler/cli/arguments.hpp"
#include "profiler/launch/runner.hpp"

namespace opscope::cli {

/// The decisions that a framework makes.
Options switch_options();
/// Threads, seed and runner, which every command of the runner takes.
Options machine_options();
Options feed_options();
Options optimizer_options();
Options data_options();

std::string find_runner(const Arguments& arguments);

/// The job for `command`, from the MODEL operand and these options. It records if -o is given.
launch::RunnerJob runner_job(const std::string& command, messages::Task task,
                             const Arguments& arguments, const Options& passed);

struct Answer {
  /// Empty if the runner failed, in which case it has said why.
  messages::Reply reply;
  Facts machine;  ///< with the command
  int exit_status = 0;
};

/// Runs the job, and tells the user what became of its trace.
Answer run_job(const launch::RunnerJob& job);

}  // namespace opscope::cli
