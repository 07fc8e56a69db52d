#pragma once

// The threads of this process, each of which pthread_create's hook has seen start.

#include <pthread.h>

#include "profiler/capture/sampling/sampling.hpp"
#include "profiler/capture/sampling/signal_stack.hpp"
#include "profiler/capture/spool_writer.hpp"

namespace opscope::capture {

struct Workspace;

struct SampledThread {
  enum class State : uint8_t { Free, Starting, Running } state = State::Free;
  void* (*function)(void*) = nullptr;
  void* argument = nullptr;
  spool::ThreadStartRecord start{};
  uintptr_t stack_top = UINTPTR_MAX;
  std::atomic<uintptr_t> python_state{0};
  int timer = -1;
  int64_t ticked_cpu_ns = 0;  ///< its time on a CPU at its last tick
  int64_t watched_cpu_ns = 0;
  bool was_blocked = false, has_room_for_ticks = false;
  SignalStack signal_stack;
  Workspace* workspace = nullptr;  ///< goes to the next thread in this place

  /// Its time on a CPU, which any thread can read.
  clockid_t clock() const { return static_cast<clockid_t>(~start.tid * 8 + 6); }
};

/// Null for a thread that started out of our sight.
SampledThread* own_thread();

/// Keeps threads from starting and ending.
class ThreadsLock {
 public:
  ThreadsLock();
  ~ThreadsLock();
  ThreadsLock(const ThreadsLock&) = delete;
  ThreadsLock& operator=(const ThreadsLock&) = delete;

  std::span<SampledThread> threads() const;
  SpoolWriter& writer() const;

 private:
  int cancel_state_ = 0;
};

/// Starts a thread of the recorder's own, which gets no signals and is not sampled.
bool start_own_thread(pthread_t& thread, void* (*function)(void*));

/// A small file of /proc; empty if it cannot be read.
std::string_view read_small_file(const char* path, std::span<char> buffer);

}  // namespace opscope::capture
