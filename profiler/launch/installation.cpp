#include "profiler/launch/installation.hpp"

#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

std::filesystem::path own_file() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::optional<std::string> first_on_path(const std::string& name) {
  const char* path = std::getenv("PATH");
  if (path == nullptr) return std::nullopt;
  for (const std::string_view folder : split(path, ':')) {
    const auto found = std::filesystem::path(folder) / name;
    std::error_code ignored;
    if (std::filesystem::is_regular_file(found, ignored) && access(found.c_str(), X_OK) == 0)
      return std::filesystem::absolute(found);
  }
  return std::nullopt;
}

}  // namespace

std::string installed_file(const std::string& relative_path) {
  const auto prefix = own_file().parent_path().parent_path();
  const auto path = prefix / relative_path;
  if (!std::filesystem::exists(path)) {
    throw Error(
        "{} is missing; opscope finds its parts beside its own bin folder, so link to it rather "
        "than copy it",
        path.string());
  }
  return path;
}

std::optional<std::string> optional_program(const std::string& name) {
  const auto beside = own_file().parent_path() / name;
  if (std::filesystem::exists(beside)) return beside;
  return first_on_path(name);
}

std::string own_command() {
  // The wheel's entry point is a script, which gives its own path as our name.
  const std::filesystem::path name = program_invocation_name;
  std::error_code ignored;
  const bool is_by_script = name.is_absolute() && name.filename() == "opscope" &&
                            !std::filesystem::equivalent(name, own_file(), ignored);
  const auto self = is_by_script ? name : own_file();
  const auto found = first_on_path("opscope");
  if (found && std::filesystem::equivalent(*found, self, ignored)) return "opscope";
  return shell_quoted(self.string());
}

}  // namespace opscope::launch
