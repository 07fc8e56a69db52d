#include "profiler/cli/installation.hpp"

#include <filesystem>

#include "traces/error.hpp"

namespace opscope::cli {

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

}  // namespace opscope::cli
