#include "profiler/capture/sampling/threads.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <new>

#include <utility>
#include "profiler/capture/modules.hpp"
#include "profiler/capture/recorder.hpp"
#include "profiler/capture/sampling/blocked_threads.hpp"
#include "profiler/capture/sampling/libraries.hpp"
#include "profiler/capture/sampling/python_frames.hpp"
#include "profiler/capture/sampling/ticks.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {

std::atomic<bool> sampling_is_due{true};

namespace {

using namespace spool;
using State = SampledThread::State;
using Function = void* (*)(void*);

Next<int(pthread_t*, const pthread_attr_t*, Function, void*)> next_create("pthread_create");
pthread_once_t setup_once = PTHREAD_ONCE_INIT;
pthread_key_t ending_key;
__attribute__((tls_model("initial-exec"))) thread_local SampledThread* this_thread = nullptr;
__attribute__((tls_model("initial-exec"))) thread_local volatile bool holds_lock = false;

// The mutex guards what follows it.
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
std::array<SampledThread, 4096> all_threads;
size_t places_used = 0;
constinit SpoolWriter shared_writer(kSamplingMagic);
bool is_started = false, has_overflowed = false;
constinit LibraryNotes libraries;

RecordHeader header_of(RecordType type) { return {0, type, 0, 0}; }

SampledThread* claim_place() {
  for (SampledThread& thread : all_threads) {
    if (thread.state != State::Free) continue;
    places_used = std::max(places_used, static_cast<size_t>(&thread - all_threads.data()) + 1);
    Workspace* workspace = thread.workspace;
    const SignalStack stack = thread.signal_stack;
    return new (&thread)
        SampledThread{.state = State::Starting, .signal_stack = stack, .workspace = workspace};
  }
  has_overflowed = true;
  return nullptr;
}

void begin_to_sample(SampledThread& thread) {
  if (window() == Window::Past) return;
  shared_writer.append(thread.start);
  if (thread.has_room_for_ticks) start_ticks(thread);
}

void enter(SampledThread& thread) {
  thread.start.header = header_of(RecordType::ThreadStart);
  thread.start.tid = syscall(SYS_gettid);
  thread.start.time_ns = now_ns();
  thread.state = State::Running;
  thread.has_room_for_ticks = can_tick() && thread.signal_stack.install();
  this_thread = &thread;
  if (is_started) begin_to_sample(thread);
}

int64_t own_wait_ns() {
  std::array<char, 96> buffer;
  std::string_view counts = read_small_file("/proc/thread-self/schedstat", buffer);
  take_field(counts, " ");
  return counts.empty() ? -1 : std::strtoll(counts.data(), nullptr, 10);
}

void leave(void* place) {
  const ErrnoKeeper errno_keeper;
  const ThreadsLock lock;
  SampledThread& thread = *static_cast<SampledThread*>(place);
  stop_ticks(thread);
  thread.signal_stack.remove();
  this_thread = nullptr;
  thread.state = State::Free;
  if (!is_started || window() == Window::Past) return;
  const ClockRecord clock = own_clock();
  shared_writer.append(ThreadEndRecord{header_of(RecordType::ThreadEnd), thread.start.tid, now_ns(),
                                       clock.cpu_ns, clock.sleeps, own_wait_ns()});
}

void* run_thread(void* place) {
  SampledThread& thread = *static_cast<SampledThread*>(place);
  {
    const ErrnoKeeper errno_keeper;
    const ThreadsLock lock;
    constexpr uintptr_t kOwnFrame = 16;
    thread.stack_top = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) + kOwnFrame;
    pthread_setspecific(ending_key, place);
    enter(thread);
  }
  return thread.function(thread.argument);
}

/// Only the thread that forked lives on, and it has no timer.
void restart_after_fork() {
  mutex = PTHREAD_MUTEX_INITIALIZER;
  shared_writer.release_chunk();
  for (SampledThread& thread : std::span(all_threads.data(), places_used)) {
    forget_ticks(thread);
    thread.state = State::Free;
  }
  is_started = false;
  new (&libraries) LibraryNotes;
  forget_watcher();
  pthread_setspecific(ending_key, nullptr);
  SampledThread& survivor = *claim_place();
  if (this_thread != nullptr) std::swap(survivor.signal_stack, this_thread->signal_stack);
  enter(survivor);
  sampling_is_due = true;
}

void set_up() {
  pthread_once(&setup_once, [] {
    can_tick();  // asks the loader, which must not be done under our lock
    pthread_key_create(&ending_key, leave);
    pthread_atfork(stop_watching_blocked_threads, nullptr, restart_after_fork);
    const ThreadsLock lock;
    enter(*claim_place());
  });
}

/// Every std::thread starts in libstdc++, and only its object's class tells whose it is. Any other
/// thread's argument may be no pointer at all.
__attribute__((no_sanitize("address", "thread", "undefined"))) uint64_t
first_word_of(const void* argument) {
  // The kernel reads the new mask before it refuses this request.
  const bool is_readable = argument != nullptr && reinterpret_cast<uintptr_t>(argument) % 8 == 0 &&
                           syscall(SYS_rt_sigprocmask, -1, argument, nullptr, 8) != 0 &&
                           errno == EINVAL;
  return is_readable ? *static_cast<const uint64_t*>(argument) : 0;
}

/// No tick may come while the thread has no alternate stack, or one that is too small.
int change_signal_stack(SampledThread& thread, const stack_t* wanted, stack_t* old) {
  uint64_t mask = UINT64_MAX;
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &mask, &mask, sizeof mask);
  int result = 0;
  const bool has_room = thread.signal_stack.change(wanted, old, result);
  const ErrnoKeeper errno_keeper;
  if (!has_room && !holds_lock) {
    const ThreadsLock lock;
    thread.has_room_for_ticks = false;
    stop_ticks(thread);
  }
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
  return result;
}

__attribute__((constructor)) void see_main_thread() {
  if (control() == nullptr) return;
  const ErrnoKeeper errno_keeper;
  set_up();
}

__attribute__((destructor)) void note_last_modules() {
  // A signal's handler may call exit while its thread has the lock.
  if (holds_lock || !is_started) return;
  const ErrnoKeeper errno_keeper;
  const ThreadsLock lock;
  libraries.write(shared_writer);
}

}  // namespace

SampledThread* own_thread() { return this_thread; }

ThreadsLock::ThreadsLock() {
  // The program does not expect a thread to be cancelled in here.
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
  holds_lock = true;
  pthread_mutex_lock(&mutex);
}

ThreadsLock::~ThreadsLock() {
  pthread_mutex_unlock(&mutex);
  holds_lock = false;
  pthread_setcancelstate(cancel_state_, nullptr);
}

std::span<SampledThread> ThreadsLock::threads() const { return {all_threads.data(), places_used}; }
SpoolWriter& ThreadsLock::writer() const { return shared_writer; }

ClockRecord own_clock() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {header_of(RecordType::Clock), 0, now_ns(CLOCK_THREAD_CPUTIME_ID), usage.ru_nvcsw};
}

void start_sampling() {
  if (window() != Window::Open || !sampling_is_due.exchange(false)) return;
  const ErrnoKeeper errno_keeper;
  set_up();
  {
    const ThreadsLock lock;
    if (!std::exchange(is_started, true)) {
      take_tick_signal();
      for (SampledThread& thread : lock.threads()) {
        if (thread.state == State::Running) begin_to_sample(thread);
      }
    }
  }
  refresh_sampling();
  if (recording_options().with_stacks) watch_blocked_threads();
}

void refresh_sampling() {
  const ErrnoKeeper errno_keeper;
  if (this_thread != nullptr) this_thread->python_state = own_python_state();
  bool lacks_threads = false;
  {
    const ThreadsLock lock;
    if (is_started) {
      libraries.write_if_due(shared_writer);
      take_tick_signal();  // glibc takes it for a thread that starts out of our sight
    }
    lacks_threads = std::exchange(has_overflowed, false);
  }
  if (Recorder* recorder = lacks_threads ? Recorder::current() : nullptr)
    recorder->note(
        NoteKind::Warning, "",
        "a process had over 4,096 threads, and the figures on threads leave out the rest");
}

bool start_own_thread(pthread_t& thread, Function function) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const bool has_started = next_create.get()(&thread, nullptr, function, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  const ThreadsLock lock;
  take_tick_signal();
  return has_started;
}

std::string_view read_small_file(const char* path, std::span<char> buffer) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const auto length =
      static_cast<size_t>(std::max<ssize_t>(read(file, buffer.data(), buffer.size() - 1), 0));
  close(file);
  buffer[length] = '\0';
  return {buffer.data(), length};
}

// A sanitizer calls this before it is ready to have calls checked.
OPSCOPE_LIBC_HOOK(__attribute__((no_sanitize("address", "thread"))) int hook_sigaltstack(
                      const stack_t* wanted, stack_t* old),
                  "sigaltstack") {
  if (this_thread == nullptr || !can_tick()) return set_signal_stack(wanted, old);
  return change_signal_stack(*this_thread, wanted, old);
}

OPSCOPE_LIBC_HOOK(int hook_pthread_create(pthread_t* id, const pthread_attr_t* attributes,
                                          Function function, void* argument),
                  "pthread_create") {
  SampledThread* thread = nullptr;
  if (control() != nullptr && window() != Window::Past) {
    const ErrnoKeeper errno_keeper;
    set_up();
    const ThreadsLock lock;
    if ((thread = claim_place()) != nullptr) {
      thread->function = function;
      thread->argument = argument;
      thread->start.function = reinterpret_cast<uintptr_t>(function);
      thread->start.argument_word = first_word_of(argument);
    }
  }
  if (thread == nullptr) return next_create.get()(id, attributes, function, argument);
  const int error = next_create.get()(id, attributes, run_thread, thread);
  const ErrnoKeeper errno_keeper;
  const ThreadsLock lock;
  if (error != 0) thread->state = State::Free;
  if (is_started) take_tick_signal();  // glibc takes it when it first starts a thread
  return error;
}

}  // namespace opscope::capture
