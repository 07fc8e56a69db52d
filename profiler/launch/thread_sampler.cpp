#include "profiler/launch/thread_sampler.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <filesystem>

#include "profiler/launch/process_files.hpp"
#include "profiler/launch/sampler.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

void add_affinity(spool::ThreadSampleRecord& thread) {
  cpu_set_t allowed;
  if (sched_getaffinity(thread.tid, sizeof allowed, &allowed) != 0) return;
  for (int16_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    if (thread.cpus++ == 0) thread.first_cpu = cpu;
    thread.last_cpu = cpu;
  }
}

}  // namespace

void ThreadSampler::sample_if_due(const std::vector<int>& pids) {
  constexpr int64_t kIntervalPerThreadNs = 4'000'000;
  constexpr size_t kSamplesPerHalving = 200'000, kMostHalvings = 10;
  const int64_t time_ns = monotonic_ns();
  if (time_ns < due_ns_) return;
  std::vector<spool::ThreadSampleRecord> samples;
  std::map<int, int64_t> run_ns;
  for (const int pid : pids) {
    std::error_code is_gone;
    for (std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", pid), is_gone), end;
         task != end; task.increment(is_gone)) {
      const std::string text = file_text(task->path() / "schedstat");
      const auto counts = split(text, ' ');
      const auto tid =
          static_cast<int>(parse_integer(task->path().filename().string()).value_or(0));
      const int64_t ran_ns = run_ns[tid] = parse_integer(counts[0]).value_or(0);
      if (counts.size() < 2 || ran_ns == run_ns_[tid]) continue;
      samples.push_back(
          {pid, tid, previous_ns_, time_ns, ran_ns, parse_integer(counts[1]).value_or(0)});
      add_affinity(samples.back());
    }
  }
  run_ns_ = std::move(run_ns);
  previous_ns_ = time_ns;
  due_ns_ = time_ns + (kIntervalPerThreadNs * std::ssize(run_ns_)
                       << std::min(stored_ / kSamplesPerHalving, kMostHalvings));
  constexpr size_t kSize = sizeof(spool::ThreadSampleRecord);
  if (!samples.empty() &&
      folder_.write_file(fmt::format("{}{}", getpid(), spool::kThreadsExtension),
                         {reinterpret_cast<const char*>(samples.data()), samples.size() * kSize},
                         stored_ * kSize))
    stored_ += samples.size();
}

}  // namespace opscope::launch
