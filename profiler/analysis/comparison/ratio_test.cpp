#include "profiler/analysis/comparison/ratio_test.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace opscope::comparison {
namespace {

double variance_of_mean(const std::vector<double>& values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return squares / static_cast<double>(values.size() * (values.size() - 1));
}

// The sequential test is Lai's (1976): the likelihood ratio of Student's t, mixed over a normal
// prior on the effect in units of the noise, is a martingale, and so passes 1/p with chance p.
constexpr double kPriorPrecision = 1;

double sequential_p_value(double t, double freedom) {
  const double n = freedom + 1, prior_share = kPriorPrecision / (n + kPriorPrecision);
  return std::pow((freedom + prior_share * t * t) / (freedom + t * t), n / 2) /
         std::sqrt(prior_share);
}

std::vector<double> relative(std::vector<double> values) {
  const double centre = mean(values);
  for (double& value : values) value /= centre;
  return values;
}

}  // namespace

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double t_exceeded_by(double chance, double freedom) {
  return quantile(complement(boost::math::students_t(freedom), chance));
}

double t_ever_exceeded_by(double chance, double freedom) {
  const double n = freedom + 1, prior_share = kPriorPrecision / (n + kPriorPrecision);
  const double bound = std::pow(chance * chance * prior_share, 1 / n);
  return bound > prior_share ? std::sqrt(freedom * (1 - bound) / (bound - prior_share)) : INFINITY;
}

std::optional<RatioTest> test_ratio(const std::vector<double>& before,
                                    const std::vector<double>& after, bool paired, size_t tests,
                                    Stopping stopping) {
  if (mean(before) <= 0 || mean(after) <= 0) return std::nullopt;
  const double log_ratio = std::log(mean(before) / mean(after));
  // To first order, the variance of a mean's logarithm is that of the mean over its square.
  std::vector<double> a = relative(before);
  const std::vector<double> b = relative(after);
  const double a_variance = variance_of_mean(a);
  const double b_variance = variance_of_mean(b);
  double variance = a_variance + b_variance;
  double freedom = variance * variance /
                   (a_variance * a_variance / static_cast<double>(a.size() - 1) +
                    b_variance * b_variance / static_cast<double>(b.size() - 1));
  if (paired) {
    std::ranges::transform(a, b, a.begin(), std::minus());
    variance = variance_of_mean(a);
    freedom = static_cast<double>(a.size() - 1);
  }
  // Runs that agree exactly are copies of one run, or were rounded, and say nothing of the noise.
  constexpr double kRounding = 1e-24;
  if (variance < kRounding)
    return std::abs(log_ratio) < 1e-12 ? std::optional(RatioTest{1, 1, 1}) : std::nullopt;
  const boost::math::students_t distribution(freedom);
  const auto count = static_cast<double>(tests);
  const double error = std::sqrt(variance);
  const double t = std::abs(log_ratio) / error, chance = kSignificance / count;
  const bool is_fixed = stopping == Stopping::Fixed;
  const double margin =
      error * (is_fixed ? t_exceeded_by(chance / 2, freedom) : t_ever_exceeded_by(chance, freedom));
  if (!std::isfinite(margin)) return std::nullopt;
  const double p_value =
      is_fixed ? 2 * cdf(complement(distribution, t)) : sequential_p_value(t, freedom);
  return RatioTest{std::exp(log_ratio - margin), std::exp(log_ratio + margin),
                   std::min(1.0, count * p_value)};
}

}  // namespace opscope::comparison
