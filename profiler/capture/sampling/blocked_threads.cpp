#include "profiler/capture/sampling/blocked_threads.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "profiler/capture/recorder.hpp"
#include "profiler/capture/sampling/python_frames.hpp"
#include "profiler/capture/sampling/ticks.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

using namespace spool;

pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;  // guards the handle
pthread_t watcher;
std::atomic<bool> is_watching{false};
PythonNames watcher_names;

bool is_asleep(const SampledThread& thread) {
  std::array<char, 64> path, buffer;
  std::snprintf(path.data(), path.size(), "/proc/self/task/%ld/stat", thread.start.tid);
  const std::string_view stat = read_small_file(path.data(), buffer);
  const std::string_view state = rest(stat, stat.rfind(')') + 2);
  return state.starts_with('S') || state.starts_with('D');
}

void look_at(SampledThread& thread, int64_t interval_ns, SpoolWriter& writer) {
  constexpr int64_t kShortestSleepNs = 100'000;
  const int64_t cpu_ns = now_ns(thread.clock());
  const int64_t ran_ns = cpu_ns - std::exchange(thread.watched_cpu_ns, cpu_ns);
  const bool is_unchanged = ran_ns == 0 && thread.was_blocked;
  thread.was_blocked =
      is_unchanged || (interval_ns - ran_ns > kShortestSleepNs && is_asleep(thread));
  if (!thread.was_blocked) return;
  std::array<uint64_t, kMostPythonFrames> functions;
  const size_t count =
      is_unchanged ? 0 : python_stack(thread.python_state, watcher_names, writer, functions.data());
  writer.append(TickRecord{{0, RecordType::Tick,
                            static_cast<uint8_t>(kBlocked | (is_unchanged ? kStillBlocked : 0)),
                            static_cast<uint16_t>(count)},
                           static_cast<int32_t>(thread.start.tid),
                           static_cast<uint32_t>(interval_ns / 1000),
                           now_ns(),
                           0},
                functions.data(), count * sizeof(uint64_t));
}

void* watch(void* /*argument*/) {
  // No round number, so that it falls out of step with a program that sleeps for one.
  constexpr timespec kPeriod{0, 9'700'000};
  pthread_setname_np(pthread_self(), "opscope");
  for (int64_t last_ns = now_ns(); is_watching && window() != Window::Past;) {
    nanosleep(&kPeriod, nullptr);
    const int64_t time_ns = now_ns(), interval_ns = time_ns - std::exchange(last_ns, time_ns);
    const ThreadsLock lock;
    for (SampledThread& thread : lock.threads()) {
      if (thread.state == SampledThread::State::Running && thread.python_state != 0 &&
          !Recorder::is_paused())
        look_at(thread, interval_ns, lock.writer());
    }
  }
  return nullptr;
}

}  // namespace

void watch_blocked_threads() {
  if (own_python_state() == 0 || !can_tick()) return;
  pthread_mutex_lock(&starting);
  if (!is_watching.exchange(true) && !start_own_thread(watcher, watch)) is_watching = false;
  pthread_mutex_unlock(&starting);
}

void stop_watching_blocked_threads() {
  if (!is_watching) return;
  pthread_mutex_lock(&starting);
  if (is_watching.exchange(false)) pthread_join(watcher, nullptr);
  sampling_is_due = true;
  pthread_mutex_unlock(&starting);
}

void forget_watcher() {
  starting = PTHREAD_MUTEX_INITIALIZER;
  is_watching = false;
}

}  // namespace opscope::capture
