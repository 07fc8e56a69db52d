#include "profiler/analysis/comparison/screening.hpp"

#include <algorithm>
#include <cmath>

#include "profiler/analysis/comparison/ratio_test.hpp"

namespace opscope::comparison {
namespace {

constexpr double kUsualNoise = 0.1;

double squared_deviations(const std::vector<double>& values) {
  double squares = 0;
  for (const double value : values) squares += std::pow(value - mean(values), 2);
  return squares;
}

double freedom_of(const std::vector<double>& values) {
  return std::max(static_cast<double>(values.size()) - 1, 0.0);
}

}  // namespace

void Screening::add_repeat(double first_ms, double second_ms) {
  earlier_squares_ += std::pow(std::log(first_ms / second_ms), 2);
  ++earlier_freedom_;
  fastest_best_ms_ = std::min({fastest_best_ms_, first_ms, second_ms});
}

void Screening::start_candidate() {
  earlier_squares_ += squared_deviations(log_ratios_);
  earlier_freedom_ += freedom_of(log_ratios_);
  log_ratios_.clear();
  candidate_ms_.clear();
}

void Screening::keep_candidate() { fastest_best_ms_ = candidate_ms_.front(); }

bool Screening::is_noisy() const { return noise().first > kUsualNoise; }

std::pair<double, double> Screening::noise() const {
  constexpr double kLeastNoise = 0.01;
  const double freedom = std::max(earlier_freedom_ + freedom_of(log_ratios_), 1.0);
  return {std::max(std::sqrt((earlier_squares_ + squared_deviations(log_ratios_)) / freedom),
                   kLeastNoise),
          freedom};
}

bool Screening::has_record_runs(size_t count) const {
  constexpr double kMargin = 1.05;
  return candidate_ms_.size() >= count && kMargin * candidate_ms_[count - 1] < fastest_best_ms_;
}

Screening::Decision Screening::add_pair(double best_ms, double candidate_ms) {
  // A smaller gain does not repay a change to the program.
  constexpr double kLeastGain = 0.02, kChanceOfFalseGain = 0.025, kMostPairs = 6;
  log_ratios_.push_back(std::log(best_ms / candidate_ms));
  fastest_best_ms_ = std::min(fastest_best_ms_, best_ms);
  candidate_ms_.insert(std::ranges::upper_bound(candidate_ms_, candidate_ms), candidate_ms);
  const auto pairs = static_cast<double>(log_ratios_.size());
  const auto [deviation, freedom] = noise();
  const double gain = mean(log_ratios_), error = deviation / std::sqrt(pairs);
  if (pairs > 1 && gain > std::max(kLeastGain, error * t_exceeded_by(kChanceOfFalseGain, freedom)))
    return Decision::Gain;
  // Neighbours on a shared machine slow some runs and speed up none, so the fastest say most.
  if (is_noisy() && pairs > 2 && gain > kLeastGain && has_record_runs(2)) return Decision::Gain;
  if (pairs >= kMostPairs) return Decision::NoGain;
  const bool may_be_noisy = is_noisy() || freedom < 2;
  if (may_be_noisy && (pairs == 1 || has_record_runs(1))) return Decision::RunAgain;
  // Runs that cannot end in a gain are better spent on the next candidate.
  const double detectable = std::max(kLeastGain, 2 * deviation / std::sqrt(kMostPairs));
  return gain + error < detectable ? Decision::NoGain : Decision::RunAgain;
}

double Screening::speedup() const { return std::exp(mean(log_ratios_)); }

size_t Screening::pairs_to_confirm(double speedup, size_t fewest, size_t most) const {
  constexpr double kSafety = 1.5;
  size_t pairs = fewest;
  for (; pairs < most; ++pairs) {
    const auto count = static_cast<double>(pairs);
    const double margin =
        t_exceeded_by(kSignificance / 2, count - 1) * noise().first / std::sqrt(count);
    if (kSafety * margin < std::log(speedup)) break;
  }
  return pairs;
}

}  // namespace opscope::comparison
