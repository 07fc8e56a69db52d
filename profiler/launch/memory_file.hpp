#pragma once

#include <string>

namespace opscope::launch {

/// A file that a child process inherits, and that is gone with its last user.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents = {});
  ~MemoryFile();
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;

  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }
  std::string read() const;

 private:
  int descriptor_;
};

}  // namespace opscope::launch
