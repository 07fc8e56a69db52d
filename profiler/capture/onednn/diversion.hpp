#pragma once

// Takes oneDNN's verbose lines out of printf and into the spool. This reaches every build of
// oneDNN, also one that is linked statically and hidden.

#include <cstdarg>

#include "profiler/capture/modules.hpp"
#include "profiler/capture/recorder.hpp"

namespace opscope::capture {

/// Only lines printed from a watched module are oneDNN's; anything else is the program's output.
void watch_module(const Module& module);
bool is_watched(const void* caller);

/// Returns false if the call prints something else, and must go on to libc.
bool divert_printf(const void* caller, const char* format, va_list arguments);
bool divert_puts(const void* caller, const char* text);
/// True once after a swallowed line: oneDNN's flush must not move the program's own output.
bool take_pending_flush();

/// While it lives, the exec or create line that this thread prints is kept here for the hook.
class LineCatcher {
 public:
  enum class Inside : uint8_t { Creation, Execution, Gemm, Ukernel };
  explicit LineCatcher(Inside what);
  ~LineCatcher();
  LineCatcher(const LineCatcher&) = delete;
  LineCatcher& operator=(const LineCatcher&) = delete;

  static bool is_in_execution();
  static bool is_in_ukernel();

  const Inside inside;
  SpooledLine line;
  bool needs_exec_lines = false;

 private:
  LineCatcher* outer_;
};

}  // namespace opscope::capture
