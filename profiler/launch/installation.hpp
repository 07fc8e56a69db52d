#pragma once

#include <optional>
#include <string>

namespace opscope::launch {

/// A file that ships with opscope, by its path from the prefix; the build tree has the same layout.
/// Throws if it is missing.
std::string installed_file(const std::string& relative_path);

/// A program that not every installation has: the one beside opscope, or else the first on PATH.
std::optional<std::string> optional_program(const std::string& name);

/// What a shell needs to start this program: "opscope" if PATH leads here, else its path.
std::string own_command();

}  // namespace opscope::launch
