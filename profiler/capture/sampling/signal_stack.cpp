#include "profiler/capture/sampling/signal_stack.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

/// The program's own handlers run on it too, if they ask for an alternate stack and have none.
constexpr size_t kSignalStackBytes = size_t{256} << 10U, kGuardBytes = 4096;
constexpr stack_t kNoStack{nullptr, SS_DISABLE, 0};

bool holds_a_tick(const stack_t& stack) {
  constexpr size_t kUsualFrame = 4096, kOwnFrames = 1024;
  constexpr unsigned long kLargestFrame = 51;  // AT_MINSIGSTKSZ, which older headers lack
  return stack.ss_size >= std::max<size_t>(getauxval(kLargestFrame), kUsualFrame) + kOwnFrames;
}

/// A program that takes no signals may unmap its alternate stack and leave it set, as OpenVINO
/// does, and a tick would then crash it. Ours serves its handlers as well, unless they make
/// coroutines of their stacks, which is done with the user's signals.
bool is_safer_on_ours(const stack_t& stack) {
  const auto uses_the_stack = [](int signal) {
    struct sigaction action{};
    return sigaction(signal, nullptr, &action) == 0 && (action.sa_flags & SA_ONSTACK) != 0;
  };
  const bool is_mapping = reinterpret_cast<uintptr_t>(stack.ss_sp) % kGuardBytes == 0;
  return is_mapping && stack.ss_flags == 0 && stack.ss_size <= kSignalStackBytes &&
         !uses_the_stack(SIGUSR1) && !uses_the_stack(SIGUSR2);
}

}  // namespace

__attribute__((no_sanitize("address", "thread"))) int set_signal_stack(const stack_t* wanted,
                                                                       stack_t* old) {
  return static_cast<int>(syscall(SYS_sigaltstack, wanted, old));
}

bool SignalStack::install() {
  const ErrnoKeeper errno_keeper;
  stack_t stack{};
  if (set_signal_stack(nullptr, &stack) != 0) return false;
  if ((stack.ss_flags & SS_DISABLE) == 0 && (stack.ss_sp == memory_ || !is_safer_on_ours(stack)))
    return holds_a_tick(stack);
  programs_ = stack;
  if (memory_ == nullptr) {
    void* mapped = mmap(nullptr, kGuardBytes + kSignalStackBytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapped == MAP_FAILED) return false;
    mprotect(mapped, kGuardBytes, PROT_NONE);
    memory_ = static_cast<char*>(mapped) + kGuardBytes;
  }
  stack = {memory_, 0, kSignalStackBytes};
  return set_signal_stack(&stack, nullptr) == 0;
}

bool SignalStack::change(const stack_t* wanted, stack_t* old, int& result) {
  result = set_signal_stack(wanted, old);
  if (result == 0 && old != nullptr && old->ss_sp == memory_)
    *old = programs_.ss_sp == nullptr ? kNoStack
                                      : stack_t{programs_.ss_sp, old->ss_flags, programs_.ss_size};
  return install();
}

void SignalStack::remove() const {
  if (stack_t stack{}; set_signal_stack(nullptr, &stack) == 0 && stack.ss_sp == memory_)
    set_signal_stack(&kNoStack, nullptr);
}

}  // namespace opscope::capture
