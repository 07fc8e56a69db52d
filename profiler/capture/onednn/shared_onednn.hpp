#pragma once

// A shared oneDNN is hooked: its executions are timed directly and print nothing, and only its
// creations print a line, for the descriptor and the cache's verdict.

#include <atomic>

#include "profiler/capture/modules.hpp"
#include "profiler/capture/onednn/calls.hpp"

namespace opscope::capture {

class SharedOnednn {
 public:
  /// The copy that made a stream, engine or primitive descriptor; a process can hold several.
  static SharedOnednn* owner_of(const void* object);
  /// Null if the module does not export oneDNN.
  static SharedOnednn* in_module(const Module& module);

  /// The value that this copy should find in its verbose variable.
  const char* verbose_setting(bool takes_flags);
  /// Turns exec lines on for good, for work that the hook cannot see or time.
  void use_exec_lines();
  /// Before 3.2, creation lines come only with exec lines, so the level is raised just meanwhile.
  void before_creation();
  void after_creation();
  /// Tells the trace how this copy's events reach it, the first time that they do so.
  void note_method(spool::CaptureMethod method);

  Module module;
  dnnl::Create* create = nullptr;
  dnnl::CreateFromBlob* create_from_blob = nullptr;
  Executor executor;

 private:
  bool bind(const Module& candidate);

  dnnl::SetVerbose* set_verbose_ = nullptr;
  bool has_flags_ = false;
  bool exec_lines_ = false;
  bool exec_lines_fail_ = false, warned_ = false;
  std::array<bool, 2> noted_{};  ///< interposed; log
  int creating_ = 0;
};

/// The program's own level decides what it sees. What is recorded does not depend on it.
void set_program_level(int level);

bool is_shared_onednn(const void* caller);
/// A creation that bypassed the hook means that executions will too, as when it is called through
/// dlsym.
void note_unhooked_creation(const void* caller);

}  // namespace opscope::capture
