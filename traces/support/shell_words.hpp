#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opscope {

struct ShellWord {
  std::string text;   ///< without its quoting
  size_t begin, end;  ///< in the command
};

/// The words between blanks and the operators ; & and |. Nothing is expanded.
std::vector<ShellWord> shell_words(std::string_view command);

}  // namespace opscope
