#pragma once

#include "profiler/launch/child_process.hpp"
#include "profiler/launch/tuning/remedy_file.hpp"

namespace opscope::launch {

/// Whether it is `opscope run`, whose remedies are its switches.
bool is_runner_command(const std::vector<std::string>& command);
/// Takes every use of the option out, and adds it with this value unless that is empty.
void set_runner_option(std::vector<std::string>& command, std::string_view option,
                       const std::string& value);

/// The remedies in Python also need opscope's start-up hook, which a recording brings.
Program with_remedies(const std::vector<std::string>& command,
                      const std::vector<remedies::Choice>& choices);

struct TunedProgram {
  Program program;
  std::vector<std::string> warnings;
};
/// For a run without a recording.
TunedProgram tuned_program(const std::vector<std::string>& command, const RemedyFile& file);

}  // namespace opscope::launch
