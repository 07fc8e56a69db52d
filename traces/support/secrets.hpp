#pragma once

// Takes passwords, tokens and keys out of a command line, and leaves the rest as it was typed.

#include <string>
#include <string_view>
#include <vector>

namespace opscope {

constexpr std::string_view kMask = "***";

/// The command is in a shell's syntax. Commands that are quoted inside it are masked too.
std::string without_secrets(std::string_view command);
/// The words as a shell command that can be shown.
std::string masked_command(const std::vector<std::string>& words);

}  // namespace opscope
