#pragma once

// Sorts candidates with few runs each. The noise of a pair of runs is much the same for all of
// them, so it is estimated from every pair so far.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace opscope::comparison {

class Screening {
 public:
  enum class Decision : uint8_t { RunAgain, Gain, NoGain };

  /// Two runs of the same thing, whose ratio is noise alone.
  void add_repeat(double first_ms, double second_ms);
  void start_candidate();
  Decision add_pair(double best_ms, double candidate_ms);
  /// Makes the current candidate the best so far.
  void keep_candidate();
  /// Whether the ratio of a pair of runs varies by more than a tenth.
  bool is_noisy() const;
  /// Of the current candidate, which must have a pair: the geometric mean.
  double speedup() const;
  /// How many fresh pairs are likely to show such a speed-up at `kSignificance`.
  size_t pairs_to_confirm(double speedup, size_t fewest, size_t most) const;

 private:
  /// The standard deviation of a pair's log ratio, and its degrees of freedom.
  std::pair<double, double> noise() const;
  /// Whether so many runs of the candidate clearly beat every run of the best so far.
  bool has_record_runs(size_t count) const;

  std::vector<double> log_ratios_;
  std::vector<double> candidate_ms_;  ///< fastest first
  double fastest_best_ms_ = std::numeric_limits<double>::infinity();
  double earlier_squares_ = 0, earlier_freedom_ = 0;
};

}  // namespace opscope::comparison
