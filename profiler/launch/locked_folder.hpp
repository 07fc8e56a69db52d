#pragma once

#include <filesystem>
#include <optional>

namespace opscope::launch {

/// A private folder of opscope's own that one process holds, and removes when it is done. The
/// kernel frees the lock of a process that was killed, so that a later one can clear up after it.
class LockedFolder {
 public:
  /// Empty if a running process holds it. What a killed one left is removed. Throws if something
  /// else has that name.
  static std::optional<LockedFolder> claim(const std::filesystem::path& path);
  /// With a new name that begins so. Abandoned folders of that kind are removed first.
  static LockedFolder temporary(const std::string& prefix);

  LockedFolder(LockedFolder&& other) noexcept;
  LockedFolder& operator=(LockedFolder&&) = delete;
  ~LockedFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  LockedFolder(std::filesystem::path path, int lock) : path_(std::move(path)), lock_(lock) {}
  void empty() const;

  std::filesystem::path path_;
  int lock_;
};

}  // namespace opscope::launch
