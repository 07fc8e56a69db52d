#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace opscope {

/// Bad usage or unusable input. The message is for the user: it names the file, place and cause.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// Runs `action`, and puts the place in front of the message of an Error that it throws.
template <typename Action>
auto in_context(const std::string& place, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error("{}: {}", place, error.what());
  }
}

}  // namespace opscope
