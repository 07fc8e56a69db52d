#pragma once

// Sorts candidates with few runs each. The noise of a pair of runs is much the same for all of
// them, so it is estimated from every pair so far.

#include <cstdint>
#include <vector>

namespace opscope::comparison {

class Screening {
 public:
  enum class Decision : uint8_t { RunAgain, Gain, NoGain };

  /// Two runs of the same thing, whose ratio is noise alone.
  void add_repeat(double first_ms, double second_ms);
  void start_candidate();
  Decision add_pair(double best_ms, double candidate_ms);
  /// Of the current candidate, which must have a pair: the geometric mean.
  double speedup() const;
  /// How many fresh pairs are likely to show such a speed-up at `kSignificance`.
  size_t pairs_to_confirm(double speedup, size_t fewest, size_t most) const;

 private:
  /// The standard deviation of a pair's log ratio, and its degrees of freedom.
  std::pair<double, double> noise() const;

  std::vector<double> log_ratios_;
  double earlier_squares_ = 0, earlier_freedom_ = 0;
};

}  // namespace opscope::comparison
