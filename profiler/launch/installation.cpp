#include "profiler/launch/installation.hpp"

#include <filesystem>

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {

std::string installed_file(const std::string& relative_path) {
  const auto prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  const auto path = prefix / relative_path;
  if (!std::filesystem::exists(path)) {
    throw Error(
        "{} is missing; opscope finds its parts beside its own bin folder, so link to it rather "
        "than copy it",
        path.string());
  }
  return path;
}

std::string own_command() {
  const auto self = std::filesystem::read_symlink("/proc/self/exe");
  const char* path = std::getenv("PATH");
  for (const std::string_view folder : split(path != nullptr ? path : "", ':')) {
    const auto found = std::filesystem::path(folder) / "opscope";
    std::error_code ignored;
    if (std::filesystem::equivalent(found, self, ignored)) return "opscope";
    if (std::filesystem::is_regular_file(found, ignored)) break;
  }
  return shell_quoted(self.string());
}

}  // namespace opscope::launch
