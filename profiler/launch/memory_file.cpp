#include "profiler/launch/memory_file.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

#include "traces/support/error.hpp"
#include "traces/support/input.hpp"

namespace opscope::launch {

// glibc has a function for this call only from 2.27.
MemoryFile::MemoryFile(std::string_view contents)
    : descriptor_(static_cast<int>(syscall(SYS_memfd_create, "opscope", 0))) {
  if (descriptor_ < 0 ||
      write(descriptor_, contents.data(), contents.size()) != std::ssize(contents))
    throw Error("cannot make a file in memory: {}", std::strerror(errno));
}

MemoryFile::~MemoryFile() { close(descriptor_); }

std::string MemoryFile::read() const { return Input(path()).read_all(); }

}  // namespace opscope::launch
