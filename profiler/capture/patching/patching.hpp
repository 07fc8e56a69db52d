#pragma once

// The interface of libopscope_patching.so, which finds and patches functions that a loaded library
// does not export. It is a library of its own so that only a process with a static oneDNN loads the
// instruction decoder, and then out of the program's sight.

#include <cstddef>
#include <cstdint>

namespace opscope::patching {

enum class Outcome : uint8_t {
  Done,
  UnreadableFile,
  Stripped,
  FileDiffers,  ///< from what is in memory: it was replaced, or someone else has patched it
  UnknownCode,
  NoMemoryNearby,
  NotWritable,
};

struct Function {
  const char* symbol = nullptr;
  uint8_t* code = nullptr;  ///< null if the library lacks it
  size_t size = 0;
};

/// Fills in the functions from the symbol table of the file that is loaded at `bias`.
using FindFunctions = Outcome(const char* path, uintptr_t bias, Function* functions, size_t count);

/// Sends every call of `function` to `hook`. No thread may be entering the function meanwhile.
struct EntryPatch {
  Function function;
  void* hook = nullptr;
  void** original = nullptr;  ///< receives what the hook must call to go on
};

/// Sends the calls that `caller` makes of `callee` to `hook`.
struct CallPatch {
  Function caller;
  const void* callee = nullptr;
  void* hook = nullptr;
  /// Another thread may be in the caller, so a call that cannot be changed in one store is left.
  bool may_be_running = false;
};

/// Applies all of the patches or none. Those whose function has no code are passed over.
using ApplyPatches = Outcome(const EntryPatch* entries, size_t entry_count, const CallPatch* calls,
                             size_t call_count);

}  // namespace opscope::patching
