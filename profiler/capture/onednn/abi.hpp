#pragma once

// The parts of oneDNN's C ABI that are the same from 1.1 to 3.x.

#include <cstddef>
#include <cstdint>

namespace opscope::capture::dnnl {

using Status = int;
constexpr Status kSuccess = 0;
constexpr Status kInvalidArguments = 2;

struct ExecArg {
  int argument;
  const void* memory;
};

enum Runtime : unsigned { kSequential = 1, kOpenMp = 2, kTbb = 4, kThreadPool = 8, kSycl = 512 };

struct Version {
  int major, minor, patch;
  const char* hash;
  Runtime cpu_runtime;

  bool is_at_least(int first, int second) const {
    return major > first || (major == first && minor >= second);
  }
  /// Before 3.11, oneDNN waits for an asynchronous pool itself.
  bool may_return_early() const { return cpu_runtime == kThreadPool && is_at_least(3, 11); }
  /// A stream that is made from a thread pool has a flag uninitialised, which is read when an
  /// execution is logged. Where it is not zero, the execution fails. The fault came in with 3.13,
  /// and was mended in a tree that called itself 3.14.0 already.
  bool may_fail_with_exec_lines() const {
    return cpu_runtime == kThreadPool && major == 3 && (minor == 13 || (minor == 14 && patch == 0));
  }
};

using Create = Status(void** primitive, const void* descriptor);
using CreateFromBlob = Status(void** primitive, const void* descriptor, size_t, const uint8_t*);
using Execute = Status(const void* primitive, void* stream, int count, const ExecArg*);
/// The index is of a sparse tensor's buffer. The older function takes none, and ignores it.
using GetDataHandle = Status(const void* memory, void** handle, int index);
using GetThreadPool = Status(void* stream, void** pool);
using SetVerbose = Status(int level);

}  // namespace opscope::capture::dnnl
