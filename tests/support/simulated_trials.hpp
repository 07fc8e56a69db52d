#pragma once

// A program that exists only as timings: each remedy has a true gain, each request a size, each
// process a speed of its own, and each call some noise.

#include <cmath>
#include <random>

#include "profiler/tuning/search/search.hpp"
#include "profiler/tuning/search/session.hpp"
#include "profiler/tuning/trials/schedule.hpp"

namespace opscope::tuning {

struct SimulatedProgram {
  std::map<std::string, double> gains;
  size_t requests = 40;
  /// Standard deviations of the logarithm of a time.
  double request_noise = 0.02, process_noise = 0.03, spread_of_sizes = 0.3;
  bool can_race = true;
  std::set<std::string> change_outputs, crash, overlap;  ///< those that overlap give one gain
  std::vector<std::string> precedence;  ///< the first of these in a way takes the others' calls
  size_t plain_fails_every = 0;
  double loss_of_overlap = 1;  ///< where a way has several that overlap
};

class SimulatedTrials : public Trials {
 public:
  SimulatedTrials(SimulatedProgram program, uint32_t seed)
      : program_(std::move(program)), random_(seed) {
    for (size_t i = 0; i < program_.requests; ++i)
      sizes_.push_back(100 * noise(program_.spread_of_sizes));
  }

  Tuning tune(bool allows_assuming = true) {
    SearchOptions options;
    for (const auto& [id, gain] : program_.gains)
      options.candidates.push_back(
          {{id}, program_.can_race, allows_assuming || id != "inference-mode"});
    options.first_run = race({{}}).timings;
    Tuning tuning;
    search(*this, options, tuning);
    tuning.runs = static_cast<int64_t>(count_) + (tuning.kept().empty() ? 0 : 1);
    return tuning;
  }

  Run race(const std::vector<Choices>& ways) override {
    Run run = start(ways);
    const double speed = noise(program_.process_noise);
    const auto turns =
        race_schedule(sizes_.size(), 100, ways.size(), 0, static_cast<uint32_t>(random_()));
    for (size_t i = 0; i < sizes_.size(); ++i) {
      if (turns[i].is_timed)
        run.timings.push_back({turns[i].way, static_cast<int64_t>(i), static_cast<int64_t>(count_),
                               speed * time_of(i, ways[turns[i].way])});
    }
    return run;
  }

  Run run(const Choices& way) override {
    Run run = start({way});
    const double speed = noise(program_.process_noise);
    for (size_t i = 0; i < sizes_.size(); ++i)
      run.mean_ms += speed * time_of(i, way) / static_cast<double>(sizes_.size());
    run.cost_ms = run.median_ms = run.mean_ms;
    return run;
  }

  bool affords(size_t runs) const override { return count_ + runs <= 60; }
  size_t count() const override { return count_; }
  std::string keep_output(const std::string& /*name*/) override { return {}; }

 private:
  double noise(double deviation) {
    return std::exp(deviation * std::normal_distribution<>()(random_));
  }

  bool acts(const std::string& id, const Choices& way) const {
    const auto own = std::ranges::find(program_.precedence, id);
    return own == program_.precedence.end() ||
           std::none_of(program_.precedence.begin(), own,
                        [&](const std::string& other) { return holds(way, other); });
  }

  double time_of(size_t request, const Choices& way) {
    double gain = 1, shared_gain = 1;
    for (const Choice& choice : way) {
      const double own = acts(choice.id, way) ? program_.gains.at(choice.id) : 1;
      if (program_.overlap.contains(choice.id)) {
        shared_gain = std::max(shared_gain, own) / (shared_gain > 1 ? program_.loss_of_overlap : 1);
      } else {
        gain *= own;
      }
    }
    // One request in fifty meets another process's burst of work.
    const double burst = random_() % 50 == 0 ? 1.5 : 1;
    return sizes_[request] / (gain * shared_gain) * noise(program_.request_noise) * burst;
  }

  Run start(const std::vector<Choices>& ways) {
    Run run;
    ++count_;
    if (program_.plain_fails_every > 0 && count_ % program_.plain_fails_every == 0)
      run.outcome = Run::Outcome::Failed;
    for (const Choices& way : ways) {
      WayReport& report = run.ways.emplace_back();
      report.outputs = {.outcome = OutputCheck::Outcome::Same, .calls = 10};
      for (const Choice& choice : way) {
        if (acts(choice.id, way)) report.acted.insert(choice.id);
        if (program_.change_outputs.contains(choice.id))
          report.outputs = {OutputCheck::Outcome::Different, 1};
        if (program_.crash.contains(choice.id))
          std::tie(run.outcome, run.failing_way) =
              std::pair(Run::Outcome::Failed, run.ways.size() - 1);
      }
    }
    return run;
  }

  SimulatedProgram program_;
  std::mt19937 random_;
  std::vector<double> sizes_;
  size_t count_ = 0;
};

/// What many tunings of one program came to.
struct SimulatedResults {
  std::map<std::string, double> share_kept;
  double share_with_useless = 0, mean_runs = 0;
  int64_t most_runs = 0;
};

inline SimulatedResults simulate(const SimulatedProgram& program, uint32_t tunings) {
  SimulatedResults results;
  for (uint32_t seed = 0; seed < tunings; ++seed) {
    const Tuning tuning = SimulatedTrials(program, seed).tune();
    bool has_useless = false;
    for (const Choice& choice : tuning.kept()) {
      results.share_kept[choice.id] += 1.0 / tunings;
      has_useless |= program.gains.at(choice.id) <= 1;
    }
    results.share_with_useless += has_useless ? 1.0 / tunings : 0;
    results.mean_runs += static_cast<double>(tuning.runs) / tunings;
    results.most_runs = std::max(results.most_runs, tuning.runs);
  }
  return results;
}

}  // namespace opscope::tuning
