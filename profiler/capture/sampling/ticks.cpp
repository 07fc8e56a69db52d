#include "profiler/capture/sampling/ticks.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <new>
#include <utility>

#include "profiler/capture/modules.hpp"
#include "profiler/capture/recorder.hpp"
#include "profiler/capture/sampling/python_frames.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {

#ifdef __x86_64__

struct Workspace {
  static constexpr size_t kStackWords = 2048;

  SpoolWriter writer{spool::kSamplingMagic};
  uint64_t ticks = 0;
  PythonNames names;
  std::array<uint64_t, kMostPythonFrames + sizeof(spool::Registers) / 8 + kStackWords> trailer;
  /// The handler may be entered on a program's alternate stack, with no room to spare.
  alignas(16) std::array<char, 49152> stack;
};

extern "C" void opscope_call_on_stack(void* argument, void (*function)(void*), void* stack_top);
extern "C" void opscope_return_from_signal();
// Debuggers and unwinders know the second by its very bytes.
__asm__(R"(
  .pushsection .text
  .hidden opscope_call_on_stack, opscope_return_from_signal
  .globl opscope_call_on_stack, opscope_return_from_signal
opscope_call_on_stack:
  push %rbp
  mov %rsp, %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  ret
opscope_return_from_signal:
  movq $15, %rax
  syscall
  .popsection
)");

namespace {

using namespace spool;

/// glibc sends it to make all threads change their user, and ignores it from a timer.
constexpr int kTickSignal = 33;
constexpr int64_t kPeriodNs = 4'000'000;

/// glibc's sigaction refuses this signal.
struct KernelAction {
  void (*handler)(int, siginfo_t*, void*);
  uint64_t flags;
  void (*restorer)();
  uint64_t mask;
};
std::atomic<void (*)(int, siginfo_t*, void*)> glibc_handler{nullptr};
std::atomic<uint64_t> bytes_written{0};

/// A long run has ever fewer ticks, each of which stands for more time.
bool is_thinned_out(Workspace& workspace) {
  const unsigned bits_of_budget = recording_options().with_stacks ? 27 : 23;
  const uint64_t halvings = std::min<uint64_t>(bytes_written >> bits_of_budget, 10);
  return ++workspace.ticks % (uint64_t{1} << halvings) != 0;
}

/// Returns the trailer's size. The stack is unwound once the program has ended.
size_t add_stacks(SampledThread& thread, const greg_t* registers, TickRecord& tick) {
  Workspace& workspace = *thread.workspace;
  const size_t frames =
      python_stack(own_python_state(), workspace.names, workspace.writer, workspace.trailer.data());
  tick.header.count = static_cast<uint16_t>(frames);
  uint64_t* next = &workspace.trailer[frames];
  for (const int name : {REG_RSP, REG_RBP, REG_RBX, REG_R12, REG_R13, REG_R14, REG_R15})
    *next++ = static_cast<uint64_t>(registers[name]);
  const auto bottom = static_cast<uintptr_t>(registers[REG_RSP]);
  next +=
      read_memory(bottom, next, std::min(thread.stack_top - bottom, 8 * Workspace::kStackWords)) /
      8;
  return 8 * static_cast<size_t>(next - workspace.trailer.data());
}

void take_tick(void* interrupted) {
  constexpr uint32_t kDenormalOperand = 2;
  mcontext_t& machine = static_cast<ucontext_t*>(interrupted)->uc_mcontext;
  SampledThread& thread = *own_thread();
  if (window() == Window::Past) {
    const itimerspec never{};
    syscall(SYS_timer_settime, thread.timer, 0, &never, nullptr);
    return;
  }
  if (is_thinned_out(*thread.workspace)) return;
  const int64_t cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
  const int64_t weight_us = (cpu_ns - std::exchange(thread.ticked_cpu_ns, cpu_ns)) / 1000;
  if (Recorder::is_paused()) return;
  const bool met_denormals =
      machine.fpregs != nullptr && (machine.fpregs->mxcsr & kDenormalOperand) != 0;
  TickRecord tick{{0, RecordType::Tick, met_denormals ? kMetDenormals : uint8_t{0}, 0},
                  static_cast<int32_t>(thread.start.tid),
                  static_cast<uint32_t>(weight_us),
                  now_ns(),
                  static_cast<uint64_t>(machine.gregs[REG_RIP])};
  size_t size = 0;
  if (recording_options().with_stacks) {
    // This flag changes no result, and is none of those that fetestexcept shows.
    if (met_denormals) machine.fpregs->mxcsr &= ~kDenormalOperand;
    const Recorder* recorder = Recorder::if_started();
    if (recorder == nullptr || !recorder->in_op()) size = add_stacks(thread, machine.gregs, tick);
  }
  thread.workspace->writer.append(tick, thread.workspace->trailer.data(), size);
  bytes_written += sizeof tick + size;
}

void on_signal(int number, siginfo_t* origin, void* interrupted) {
  if (origin->si_code != SI_TIMER) {
    if (const auto handler = glibc_handler.load()) handler(number, origin, interrupted);
    return;
  }
  const SampledThread* thread = own_thread();
  if (thread == nullptr || thread->workspace == nullptr) return;
  const ErrnoKeeper errno_keeper;
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  opscope_call_on_stack(interrupted, take_tick, thread->workspace->stack.end());
  pthread_setcancelstate(cancel_state, nullptr);
}

bool is_harmless_here() {
  utsname system{};
  std::pair<unsigned, unsigned> release;
  // Earlier kernels raise the signal in the midst of a system call.
  if (uname(&system) != 0 ||
      std::sscanf(system.release, "%u.%u", &release.first, &release.second) != 2 ||
      release < std::pair(5U, 10U))
    return false;
  // A sanitizer's versions of libc's functions cannot be called from a handler that it did not see.
  return std::ranges::none_of(
      std::array{"__asan_init", "__tsan_init", "__msan_init"},
      [](const char* symbol) { return static_cast<bool>(Module::defining(symbol)); });
}

}  // namespace

bool can_tick() {
  static enum { kUnknown, kYes, kNo } answer = kUnknown;
  if (answer == kUnknown) answer = is_harmless_here() ? kYes : kNo;
  return answer == kYes;
}

void take_tick_signal() {
  constexpr uint64_t kHasRestorer = 0x0400'0000;
  KernelAction action{};
  if (!can_tick() ||
      syscall(SYS_rt_sigaction, kTickSignal, nullptr, &action, sizeof action.mask) != 0 ||
      action.handler == on_signal)
    return;
  if ((action.flags & SA_SIGINFO) != 0) glibc_handler = action.handler;
  action = {on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK | kHasRestorer,
            opscope_return_from_signal, UINT64_MAX};
  syscall(SYS_rt_sigaction, kTickSignal, &action, nullptr, sizeof action.mask);
}

void start_ticks(SampledThread& thread) {
  if (!can_tick()) return;
  if (thread.workspace == nullptr) {
    void* memory = mmap(nullptr, sizeof(Workspace), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return;
    thread.workspace = new (memory) Workspace;
  }
  thread.ticked_cpu_ns = now_ns(thread.clock());
  sigevent event{};
  event.sigev_signo = kTickSignal;
  event.sigev_notify = SIGEV_THREAD_ID;
  event._sigev_un._tid = static_cast<pid_t>(thread.start.tid);
  if (syscall(SYS_timer_create, thread.clock(), &event, &thread.timer) != 0) return;
  const itimerspec period{{0, kPeriodNs}, {0, kPeriodNs}};
  syscall(SYS_timer_settime, thread.timer, 0, &period, nullptr);
}

void stop_ticks(SampledThread& thread) {
  if (thread.timer >= 0) syscall(SYS_timer_delete, std::exchange(thread.timer, -1));
}

void forget_ticks(SampledThread& thread) {
  thread.timer = -1;
  // Another thread may have been in the midst of writing, so its chunk is not touched.
  if (thread.workspace != nullptr)
    munmap(std::exchange(thread.workspace, nullptr), sizeof(Workspace));
}

#else

bool can_tick() { return false; }
void take_tick_signal() {}
void start_ticks(SampledThread& /*thread*/) {}
void stop_ticks(SampledThread& /*thread*/) {}
void forget_ticks(SampledThread& /*thread*/) {}

#endif

}  // namespace opscope::capture
