#include "profiler/runner/measuring/race.hpp"

#include <omp.h>

#include <algorithm>

#include "profiler/runner/engine/library.hpp"
#include "traces/support/statistics.hpp"
#include "traces/support/terminal.hpp"

namespace opscope::runner {

std::vector<std::vector<double>> race(const std::vector<Entrant>& entrants, const Device& device,
                                      Settings::Cache cache, double seconds) {
  constexpr int kFewestRounds = 3, kMostRounds = 40;
  // A step this long has pushed the last program out of the caches well before its end.
  constexpr double kNeedsNoWarmingMs = 25;
  size_t bytes = 0;
  for (const Entrant& entrant : entrants) bytes = std::max(bytes, entrant.program->lay_out());
  const dnnl::memory arena = device.allocate(bytes);
  const int usual_threads = omp_get_max_threads();
  const Entrant* last = nullptr;
  const auto step = [&](const Entrant& entrant) {
    // oneDNN 2.6's cache takes NCHW and NHWC of one pixel for the same, and would hand a program
    // another's primitive, which overruns its scratchpad.
    if (std::exchange(last, &entrant) != &entrant) clear_primitive_cache();
    omp_set_num_threads(entrant.threads > 0 ? entrant.threads : usual_threads);
    return entrant.program->time(device, cache);
  };
  std::vector<std::vector<std::vector<double>>> steps(entrants.size());
  std::vector<double> first_ms;
  for (size_t i = 0; i < entrants.size(); ++i) {
    entrants[i].program->bind(device, static_cast<char*>(arena.get_data_handle()));
    steps[i] = {step(entrants[i])};  // creates its primitives and packs its weights
    first_ms.push_back(sum_of(steps[i][0]));
  }
  // One that lands on a reference kernel can take many seconds, and one step shows that well
  // enough.
  const double hopeless_ms = std::max(1000.0, 10 * *median(first_ms));
  for (size_t i = 0; i < entrants.size(); ++i) {
    if (first_ms[i] <= hopeless_ms) steps[i].clear();
  }
  constexpr int kPercent = 100;
  Progress progress("measuring, per cent", kPercent);
  const auto start = std::chrono::steady_clock::now();
  double share = 0;
  for (int round = 0; round < kFewestRounds || share < 1; ++round) {
    for (size_t turn = 0; turn < entrants.size(); ++turn) {
      const size_t i = round % 2 == 0 ? turn : entrants.size() - 1 - turn;
      if (first_ms[i] > hopeless_ms) continue;
      if (round == 0 || cache != Settings::Cache::Keep ||
          sum_of(steps[i].back()) < kNeedsNoWarmingMs)
        step(entrants[i]);
      steps[i].push_back(step(entrants[i]));
    }
    share = std::max(
        (round + 1.0) / kMostRounds,
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / seconds);
    progress.show(
        static_cast<int64_t>(kPercent * std::min({share, 1.0, (round + 1.0) / kFewestRounds})));
  }
  omp_set_num_threads(usual_threads);

  std::vector<std::vector<double>> medians;
  for (const auto& runs : steps) {
    std::vector<double>& calls = medians.emplace_back();
    std::vector<double> samples(runs.size());
    for (size_t call = 0; call < runs.front().size(); ++call) {
      std::ranges::transform(runs, samples.begin(), [&](const auto& run) { return run[call]; });
      calls.push_back(*median(samples));
    }
    // Some call is held up in most steps, so the medians add up to less than the median step.
    std::ranges::transform(runs, samples.begin(), sum_of);
    const double scale = sum_of(calls) > 0 ? *median(samples) / sum_of(calls) : 1;
    for (double& ms : calls) ms *= scale;
  }
  return medians;
}

}  // namespace opscope::runner
