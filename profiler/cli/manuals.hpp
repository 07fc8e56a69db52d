#pragma once

// Each of these is made from the commands' own tables, so none can fall behind.

#include "profiler/cli/command.hpp"

namespace opscope::cli {

std::string overview_help(const std::vector<Command>& commands);
std::string command_help(const Command& command);
std::string man_page(const std::vector<Command>& commands);
std::string bash_completion(const std::vector<Command>& commands);

}  // namespace opscope::cli
