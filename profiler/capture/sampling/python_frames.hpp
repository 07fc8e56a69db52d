#pragma once

// Reads a thread's Python stack without the interpreter's lock. The frames may be changing, so
// every read goes through the kernel, where a bad address is an error and no crash.

#include "profiler/capture/spool_writer.hpp"

namespace opscope::capture {

constexpr size_t kMostPythonFrames = 96;

/// The functions that one writer has named lately.
struct PythonNames {
  struct Known {
    uint64_t key, text;
  };
  std::array<Known, 512> known{};
};

/// 0 unless the thread runs Python, and the layout of its frames has been learnt.
uintptr_t own_python_state();

/// Gives the texts of the innermost functions, and returns their number.
size_t python_stack(uintptr_t state, PythonNames& names, SpoolWriter& writer, uint64_t* functions);

/// Returns how many bytes could be read, at most 16 KiB.
size_t read_memory(uintptr_t address, void* into, size_t size);

}  // namespace opscope::capture
