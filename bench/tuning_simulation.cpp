// How often `tune`'s search finds a gain of 5%, and keeps a useless remedy, on simulated timings.
// Usage: tuning_simulation [NOISE OF A REQUEST]...; bench/tuning.py prints the noise of real ones.

#include <fmt/core.h>

#include <span>

#include "tests/support/simulated_trials.hpp"

int main(int count, char** words) {
  using namespace opscope::tuning;
  constexpr uint32_t kTunings = 500;
  std::vector<double> noises;
  for (const char* word : std::span(words, static_cast<size_t>(count)).subspan(1))
    noises.push_back(std::stod(word));
  fmt::print("noise  requests  other gain  5% found  useless kept  runs  most runs\n");
  for (const double noise : noises.empty() ? std::vector{0.02, 0.04, 0.08} : noises) {
    for (const size_t requests : {12U, 40U, 160U}) {
      for (const double other : {1.0, 1.7}) {
        auto found = simulate({{{"pack-linear-weights", other},
                                {"channels-last", 1.05},
                                {"bind-threads", 1},
                                {"keep-pages", 1}},
                               requests,
                               noise},
                              kTunings);
        fmt::print("{:5.2f}  {:8}  {:10.1f}  {:8.3f}  {:12.3f}  {:4.1f}  {:9}\n", noise, requests,
                   other, found.share_kept["channels-last"], found.share_with_useless,
                   found.mean_runs, found.most_runs);
      }
    }
  }
}
