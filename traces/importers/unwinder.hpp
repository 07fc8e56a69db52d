#pragma once

#include "traces/importers/native_code.hpp"

namespace opscope::spool {

/// Unwinds the copies of stacks that the recorder took in one process, with libunwind.
class Unwinder {
 public:
  explicit Unwinder(const NativeCode& code);
  ~Unwinder();
  Unwinder(const Unwinder&) = delete;
  Unwinder& operator=(const Unwinder&) = delete;

  /// An address in each function, the innermost first. It ends where the copy or the tables do.
  std::vector<uint64_t> unwind(uint64_t address, const Registers& registers,
                               std::string_view stack) const;

 private:
  const NativeCode* code_;
  void* address_space_ = nullptr;
};

}  // namespace opscope::spool
