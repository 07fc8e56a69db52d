#include "profiler/launch/roofline.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <barrier>
#include <functional>
#include <thread>

#include <sys/mman.h>
#include "profiler/launch/sampler.hpp"
#include "traces/support/statistics.hpp"
#include "traces/support/stored_numbers.hpp"

namespace opscope::launch {
namespace {

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

/// Returns the operations done. The chains are independent, and enough to fill every pipeline.
template <typename Vector>
[[gnu::always_inline]] inline double multiply_and_add(size_t rounds, float factor) {
  constexpr size_t kChains = 12;
  volatile float opaque = factor;
  const Vector scale = Vector{} + opaque, half = Vector{} + 0.5F;
  Vector chains[kChains];
  for (Vector& chain : chains) chain = half + opaque;
  for (size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& chain : chains) chain = chain * scale + half;
  }
  for (const Vector& chain : chains) {
    for (size_t lane = 0; lane < sizeof(Vector) / sizeof(float); ++lane) opaque = chain[lane];
  }
  return 2.0 * kChains * static_cast<double>(rounds) * sizeof(Vector) / sizeof(float);
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] double arithmetic_avx512(size_t rounds, float factor) {
  return multiply_and_add<Floats16>(rounds, factor);
}
[[gnu::target("avx2,fma")]] double arithmetic_avx2(size_t rounds, float factor) {
  return multiply_and_add<Floats8>(rounds, factor);
}
#endif

double widest_arithmetic(size_t rounds = 1 << 20, float factor = 0.5F) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return arithmetic_avx512(rounds, factor);
  if (__builtin_cpu_supports("fma")) return arithmetic_avx2(rounds, factor);
#endif
  return multiply_and_add<Floats4>(rounds, factor);
}

/// Returns the bytes read. One word brings in its whole cache line.
double read_through(const std::vector<uint64_t>& words) {
  constexpr size_t kLineWords = 8, kStreams = 4;
  const size_t length = words.size() / kStreams;
  uint64_t sum = 0;
  for (size_t at = 0; at < length; at += kLineWords) {
    for (size_t stream = 0; stream < kStreams; ++stream) sum += words[stream * length + at];
  }
  [[maybe_unused]] volatile const uint64_t kept = sum;
  return static_cast<double>(words.size() * sizeof(uint64_t));
}

int64_t thread_cpu_ns() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

/// Work per nanosecond with a thread on every CPU, in the best of several rounds. Rounds in which
/// a thread had to share its CPU do not count, and if most are such there is no figure.
std::optional<double> best_rate(const std::vector<int>& cpus, size_t rounds,
                                const std::function<double(size_t thread)>& work) {
  constexpr double kUndisturbed = 0.9;
  struct Turn {
    double work = 0;
    int64_t start_ns = 0, end_ns = 0, cpu_ns = 0;
  };
  std::vector<std::vector<Turn>> turns(rounds, std::vector<Turn>(cpus.size()));
  std::barrier together(std::ssize(cpus));
  std::vector<std::jthread> threads;
  for (size_t thread = 0; thread < cpus.size(); ++thread) {
    threads.emplace_back([&, thread] {
      cpu_set_t own{};
      CPU_SET(cpus[thread], &own);
      sched_setaffinity(0, sizeof own, &own);
      for (std::vector<Turn>& round : turns) {
        together.arrive_and_wait();
        const int64_t start_ns = monotonic_ns(), cpu_start_ns = thread_cpu_ns();
        round[thread] = {work(thread), start_ns, monotonic_ns(), thread_cpu_ns() - cpu_start_ns};
      }
    });
  }
  threads.clear();
  std::vector<double> rates;
  for (const std::vector<Turn>& round : turns) {
    const auto ns = static_cast<double>(std::ranges::max(round, {}, &Turn::end_ns).end_ns -
                                        std::ranges::min(round, {}, &Turn::start_ns).start_ns);
    const auto busiest_ns = static_cast<double>(std::ranges::max(round, {}, &Turn::cpu_ns).cpu_ns);
    if (busiest_ns >= kUndisturbed * ns)
      rates.push_back(round[0].work * static_cast<double>(cpus.size()) / ns);
  }
  return 2 * rates.size() > rounds ? quantile(rates, 1) : std::nullopt;
}

/// The least of several tries, on this thread's own clock.
double least_cpu_ns(const std::function<void()>& work) {
  int64_t least_ns = INT64_MAX;
  for (int attempt = 0; attempt < 5; ++attempt) {
    const int64_t start_ns = thread_cpu_ns();
    work();
    least_ns = std::min(least_ns, thread_cpu_ns() - start_ns);
  }
  return static_cast<double>(std::max<int64_t>(least_ns, 1));
}

double denormal_slowdown() {
  const auto with = [](float factor) {
    return least_cpu_ns([=] { widest_arithmetic(1 << 13, factor); });
  };
  return with(1e-40F) / with(0.5F);
}

/// With giving the page back.
double page_fault_us() {
  constexpr size_t kPages = 1024;
  const auto page = static_cast<size_t>(getpagesize());
  return least_cpu_ns([=] {
           void* memory = mmap(nullptr, kPages * page, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
           if (memory == MAP_FAILED) return;
           madvise(memory, kPages * page, MADV_NOHUGEPAGE);
           for (size_t i = 0; i < kPages; ++i) static_cast<volatile char*>(memory)[i * page] = 1;
           munmap(memory, kPages * page);
         }) /
         1000 / kPages;
}

std::optional<std::vector<double>> measured_peaks() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  const auto gflop_per_s = best_rate(cpus, 16, [](size_t) { return widest_arithmetic(); });
  if (!gflop_per_s) return std::nullopt;
  // Well beyond the caches. Each thread fills its own part, which puts it on its own NUMA node.
  const size_t words_each = (std::clamp<size_t>(32 * cpus.size(), 256, 2048) << 17U) / cpus.size();
  std::vector<std::vector<uint64_t>> parts(cpus.size());
  const auto gb_per_s = best_rate(cpus, 12, [&](size_t thread) {
    parts[thread].resize(words_each, 1);
    return read_through(parts[thread]);
  });
  return gb_per_s ? std::optional(
                        std::vector{*gflop_per_s, *gb_per_s, denormal_slowdown(), page_fault_us()})
                  : std::nullopt;
}

StoredNumbers stored_peaks(const Facts& facts) {
  return {"roofline-of-cpus-" + facts.cpus.text(), facts.cpu_isa.text()};
}

}  // namespace

void recall_roofline(Facts& facts) {
  const auto peaks = stored_peaks(facts).load(4);
  if (!peaks) return;
  facts.peak_gflop_per_s.set(fmt::format("{:.1f}", peaks->front()));
  facts.peak_gb_per_s.set(fmt::format("{:.1f}", peaks->at(1)));
  facts.denormal_slowdown.set(fmt::format("{:.1f}", peaks->at(2)));
  facts.page_fault_us.set(fmt::format("{:.2f}", peaks->at(3)));
}

void measure_roofline(Facts& facts) {
  const StoredNumbers stored = stored_peaks(facts);
  if (!stored.can_store()) return;
  // In a process of its own, whose memory can neither cost us the trace nor count as a program's.
  const pid_t child = fork();
  if (child == 0) {
    if (std::freopen("/dev/null", "w", stderr) == nullptr) _exit(1);
    if (const auto peaks = measured_peaks()) stored.store(*peaks);
    _exit(0);
  }
  if (child > 0) waitpid(child, nullptr, 0);
  recall_roofline(facts);
}

}  // namespace opscope::launch
