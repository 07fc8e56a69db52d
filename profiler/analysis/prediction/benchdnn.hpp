#pragma once

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

struct BenchdnnCommand {
  std::string primitive, impl;
  double total_ms = 0;
  std::optional<double> ms_per_step;
  std::string command;                ///< empty if benchdnn has no driver that we know for it
  std::vector<std::string> left_out;  ///< what the command cannot say
};

/// A command for oneDNN's benchdnn for each of the costliest primitives of the steady steps.
std::vector<BenchdnnCommand> benchdnn_commands(const Profile& profile, size_t most);

}  // namespace opscope
