#pragma once

// A tick must not be pushed onto the thread's own stack. That may be a coroutine's, with no room,
// or no stack at all: one of oneDNN's GEMM kernels points the stack register at a heap buffer. So
// each thread without an alternate stack gets one of ours, which the program is not shown.

#include <csignal>

namespace opscope::capture {

class SignalStack {
 public:
  /// These act on the calling thread, and say whether it then has room for a tick.
  bool install();
  /// Does what sigaltstack does. `result` is its result.
  bool change(const stack_t* wanted, stack_t* old, int& result);
  void remove() const;

 private:
  void* memory_ = nullptr;  ///< goes to the next thread in this place
  stack_t programs_{};      ///< what the program set, while ours stands in for it
};

int set_signal_stack(const stack_t* wanted, stack_t* old);

}  // namespace opscope::capture
