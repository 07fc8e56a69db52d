#pragma once

#include "traces/model/descriptor.hpp"

namespace opscope {

/// The command that has benchdnn time this primitive; empty if it has no driver for it. `left_out`
/// gets what the command cannot say.
std::string benchdnn_command(const Descriptor& descriptor, std::vector<std::string>& left_out);

}  // namespace opscope
