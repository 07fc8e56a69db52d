#pragma once

// How much faster one way is than another, from timings in which requests and runs differ too.

#include <cstdint>
#include <optional>
#include <vector>

namespace opscope::tuning {

struct Timing {
  size_t way = 0;
  /// Timings of one block did the same work: one request in each run, or one round of whole runs.
  int64_t block = 0;
  /// Timings of one group share a speed of their own, as the requests of one process do.
  int64_t group = 0;
  double ms = 0;
};

/// The logarithm of a speed-up.
struct Estimate {
  double log = 0, standard_error = 0, freedom = 0;

  double speedup() const;
  /// The true speed-up lies below, or above, each of these only with that chance.
  double low(double chance) const;
  double high(double chance) const;
  /// Of two gains in a row, measured apart.
  Estimate operator+(const Estimate& other) const;
};

/// Fits log time = block + group + way, with each block weighted by its time, so that the result is
/// that of the mean. Empty while the timings cannot tell the two ways apart, or show no noise.
std::optional<Estimate> estimate_gain(const std::vector<Timing>& timings, size_t before,
                                      size_t after);

}  // namespace opscope::tuning
