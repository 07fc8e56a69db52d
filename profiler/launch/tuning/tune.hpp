#pragma once

// Finds the remedies that make a program faster with the same outputs. docs/tuning.md has the
// method.

#include <functional>

#include "profiler/analysis/comparison/tuning.hpp"
#include "profiler/launch/recording.hpp"

namespace opscope::launch {

constexpr double kDefaultTolerance = 1e-4;

/// Each may be empty.
struct TuneObserver {
  std::function<void(const Tuning& so_far, double seconds_per_run, double budget_seconds)>
      measured_plain;
  std::function<void(const TriedRemedy&)> trying, tried;
  std::function<void(size_t remedies)> trying_together;
  std::function<void(size_t pairs)> confirming;
  WaitingObserver waiting;
  std::function<void()> restoring;
};

struct TuneOptions {
  std::vector<std::string> command;
  std::string work_folder;   ///< for the runs, and the files that are to be stored
  std::string shown_folder;  ///< where those will be
  std::optional<double> budget_seconds;
  std::optional<double> tolerance;  ///< giving one allows lower precision
  bool keeps_unchecked = false;
  std::vector<std::string> only, skipped;  ///< ids
  TuneObserver observer;
};

/// Throws if the plain program fails.
Tuning tune(const TuneOptions& options);

}  // namespace opscope::launch
