#pragma once

// Turns remedies into what a program is started with.

#include "profiler/launch/child_process.hpp"
#include "profiler/tuning/result/remedy_file.hpp"

namespace opscope::tuning {

/// Whether it is `opscope run`, whose remedies are its switches.
bool is_runner_command(const std::vector<std::string>& command);
/// Takes every use of the option out, and adds it with this value unless that is empty.
void set_runner_option(std::vector<std::string>& command, std::string_view option,
                       const std::string& value);

struct ApplyOptions {
  enum class Moment : uint8_t {
    Start,
    Running,  ///< for opscope.apply
    Race      ///< the modules are installed and left off, and nothing is set
  };
  Moment moment = Moment::Start;
  bool is_verbose = false;
};

/// Without the start-up hook, which a recording brings along.
launch::Program with_remedies(const std::vector<std::string>& command, const RemedyFile& file,
                              const ApplyOptions& options);
void add_startup_hook(launch::Program& program);

/// Takes out what may not or cannot be applied here. Gives what the user should know.
std::vector<std::string> vet_remedies(RemedyFile& file, const std::vector<std::string>& command,
                                      const ApplyOptions& options);

/// As JSON, what opscope.apply needs: the variables to set, and the setup of the modules.
std::string describe_for_python(RemedyFile file, bool is_verbose);

}  // namespace opscope::tuning
