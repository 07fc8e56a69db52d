#pragma once

#include "profiler/runner/engine/program.hpp"

namespace opscope::runner {

struct Entrant {
  Program* program;
  int threads = 0;  ///< 0 for the present number
};

/// Runs whole programs in turn, so that each call meets the caches as it would in a real step, and
/// a slow moment falls on all alike. Gives the median time of each call of each. A program can
/// enter one race only.
std::vector<std::vector<double>> race(const std::vector<Entrant>& entrants, const Device& device,
                                      Settings::Cache cache, double seconds);

}  // namespace opscope::runner
