#include "profiler/launch/locked_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <utility>

#include "profiler/launch/spool_folder.hpp"
#include "traces/support/output_file.hpp"

namespace opscope::launch {
namespace {

/// It also tells the folder from a user's.
constexpr const char* kLockName = "opscope.lock";

bool is_lockable(const std::filesystem::path& path) {
  struct stat folder{};
  std::error_code ignored;
  return lstat(path.c_str(), &folder) == 0 && S_ISDIR(folder.st_mode) &&
         folder.st_uid == geteuid() &&
         (exists(path / kLockName, ignored) || is_empty(path, ignored));
}

}  // namespace

std::optional<LockedFolder> LockedFolder::claim(const std::filesystem::path& path) {
  if (mkdir(path.c_str(), 0700) != 0) {
    if (errno != EEXIST) throw WriteError(path.parent_path(), errno);
    if (!is_lockable(path))
      throw Error("{} is in the way, and is not yours to remove", path.string());
  }
  const int lock = open((path / kLockName).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (lock < 0) {
    const int error = errno;
    rmdir(path.c_str());
    throw WriteError(path.parent_path(), error);
  }
  // A file system without locks is no reason to refuse. A lock file without a name was its last
  // holder's, who has only just left.
  struct stat file{};
  if ((flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) || fstat(lock, &file) != 0 ||
      file.st_nlink == 0) {
    close(lock);
    return std::nullopt;
  }
  LockedFolder folder(path, lock);
  folder.empty();
  return folder;
}

LockedFolder LockedFolder::temporary(const std::string& prefix) {
  const std::filesystem::path parent = system_temporary_folder();
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(parent, ignored)) {
    if (entry.path().filename().string().starts_with(prefix) && is_lockable(entry) &&
        exists(entry.path() / kLockName, ignored))
      claim(entry);
  }
  for (std::random_device random;;) {
    if (auto folder = claim(parent / fmt::format("{}{:08x}{:08x}", prefix, random(), random())))
      return std::move(*folder);
  }
}

LockedFolder::LockedFolder(LockedFolder&& other) noexcept
    : path_(std::move(other.path_)), lock_(std::exchange(other.lock_, -1)) {}

LockedFolder::~LockedFolder() {
  if (lock_ < 0) return;
  empty();
  unlink((path_ / kLockName).c_str());
  close(lock_);
  rmdir(path_.c_str());
}

void LockedFolder::empty() const {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(path_, ignored)) {
    if (entry.path().filename() != kLockName) remove_all(entry.path(), ignored);
  }
}

}  // namespace opscope::launch
