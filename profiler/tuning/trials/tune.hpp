#pragma once

// Finds the remedies that make a real program faster. docs/tuning.md has the method.

#include "profiler/tuning/search/session.hpp"
#include "profiler/tuning/trials/program_trials.hpp"

namespace opscope::tuning {

constexpr double kDefaultTolerance = 1e-4;

/// Each must be set.
struct TuneObserver {
  std::function<void(const Tuning& so_far, double seconds_per_run)> measured_plain;
  std::function<void(const SearchProgress&, size_t run, double most_seconds_left)> progress;
  std::function<void(const TriedRemedy&)> decided;
  std::function<void(bool is_plain)> finishing;
};

struct TuneOptions {
  TrialOptions trials;
  Goal goal = Goal::Time;
  bool has_own_tolerance = false;  ///< which admits bf16
  bool keeps_unchecked = false;
  std::vector<std::string> only, skipped, allowed;  ///< ids
  TuneObserver observer;
};

struct TuneOutcome {
  std::optional<Tuning> tuning;              ///< empty if the first run was interrupted
  std::map<std::string, std::string> files;  ///< to store: their paths by their names
  int interruption = 0;
};

/// Throws if the plain program cannot be tuned.
TuneOutcome tune(const TuneOptions& options);

}  // namespace opscope::tuning
