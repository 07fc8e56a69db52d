#include "profiler/launch/sampler.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "profiler/launch/child_process.hpp"
#include "profiler/launch/process_files.hpp"
#include "traces/support/control_groups.hpp"

namespace opscope::launch {

int64_t monotonic_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::vector<spool::SampleRecord> thinned(const std::vector<spool::SampleRecord>& samples) {
  std::map<int64_t, size_t> total, seen;
  for (const spool::SampleRecord& sample : samples) ++total[sample.pid];
  std::vector<spool::SampleRecord> kept;
  for (const spool::SampleRecord& sample : samples) {
    const size_t number = ++seen[sample.pid];
    if (number % 2 == 1 || number == total[sample.pid]) kept.push_back(sample);
  }
  return kept;
}

Sampler::Sampler(const SpoolFolder& folder)
    : folder_(folder),
      name_(fmt::format("{}{}", getpid(), spool::kSamplesExtension)),
      interval_ns_(std::chrono::nanoseconds(kWatchInterval).count()) {}

void Sampler::sample_if_due() {
  if (monotonic_ns() >= due_ns_) sample_all();
}

void Sampler::sample_all() {
  due_ns_ = monotonic_ns() + interval_ns_;
  const std::vector<int> pids = folder_.unfinished_processes();
  // The pid may come back as another process.
  std::erase_if(watched_, [&](const auto& entry) {
    return std::ranges::count(pids, entry.first) == 0 && !read_process_counts(entry.first);
  });
  for (const int pid : pids) sample(pid);
  threads_.sample_if_due(pids);
  store();
}

void Sampler::sample_ended(int pid) {
  if (!watched_.contains(pid)) return;
  sample(pid);
  store();
}

Sampler::Watched& Sampler::watch(int pid) {
  const auto [entry, is_new] = watched_.try_emplace(pid);
  Watched& process = entry->second;
  if (is_new) {
    process.rank = read_rank(pid).value_or(-1);
    if (const auto quota = find_cpu_quota(file_text(fmt::format("/proc/{}/cgroup", pid)))) {
      process.quota_statistics = quota->statistics_file;
      process.throttled_before_ns = read_throttled_ns(quota->statistics_file).value_or(0);
    }
  }
  return process;
}

void Sampler::sample(int pid) {
  const auto counts = read_process_counts(pid);
  const int64_t time_ns = monotonic_ns();
  if (!counts || (counts->resident_bytes == 0 && !watched_.contains(pid))) return;
  Watched& process = watch(pid);
  spool::SampleRecord& last = process.last;
  last.pid = pid;
  last.rank = process.rank;
  last.time_ns = time_ns;
  last.page_faults = counts->page_faults;
  last.user_ns = counts->user_ns;
  last.system_ns = counts->system_ns;
  // One that has exited keeps the size that it was last seen with.
  if (counts->resident_bytes > 0) {
    last.resident_bytes = counts->resident_bytes;
    last.peak_resident_bytes = counts->peak_resident_bytes;
  }
  if (process.quota_statistics) {
    if (const auto throttled_ns = read_throttled_ns(*process.quota_statistics))
      last.throttled_ns = *throttled_ns - process.throttled_before_ns;
  }
  samples_.push_back(last);
}

void Sampler::store() {
  constexpr size_t kMostSamples = 65536;
  constexpr int64_t kLongestIntervalNs = 3'600'000'000'000;
  if (samples_.size() > kMostSamples) {
    samples_ = thinned(samples_);
    // Thinning gains nothing in a job of very many brief processes.
    if (samples_.size() > kMostSamples / 4 * 3)
      samples_.erase(samples_.begin(), samples_.end() - kMostSamples / 2);
    interval_ns_ = std::min(2 * interval_ns_, kLongestIntervalNs);
    stored_ = 0;
  }
  if (stored_ == samples_.size()) return;
  constexpr size_t kSize = sizeof(spool::SampleRecord);
  const std::string_view bytes(reinterpret_cast<const char*>(&samples_[stored_]),
                               (samples_.size() - stored_) * kSize);
  if (folder_.write_file(name_, bytes, stored_ * kSize)) stored_ = samples_.size();
}

}  // namespace opscope::launch
