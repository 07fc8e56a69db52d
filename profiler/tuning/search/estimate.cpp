#include "profiler/tuning/search/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "profiler/analysis/comparison/ratio_test.hpp"
#include "traces/support/statistics.hpp"

namespace opscope::tuning {
namespace {

using Column = std::vector<double>;

double dot(const Column& a, const Column& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Weighted least squares, one effect at a time: a column is reduced to what the effects so far
/// leave unexplained.
class Fit {
 public:
  explicit Fit(const std::vector<Timing>& timings) : timings_(timings), roots_(timings.size()) {
    std::map<int64_t, std::vector<size_t>> members;
    for (size_t i = 0; i < timings.size(); ++i) members[timings[i].block].push_back(i);
    for (auto& [block, rows] : members) {
      double log_ms = 0;
      for (const size_t row : rows)
        log_ms += std::log(timings[row].ms) / static_cast<double>(rows.size());
      for (const size_t row : rows) roots_[row] = std::exp(log_ms / 2);
      blocks_.push_back(std::move(rows));
    }
  }

  /// Of the square root of each timing's weight.
  const Column& roots() const { return roots_; }
  double freedom() const {
    return static_cast<double>(timings_.size()) -
           static_cast<double>(blocks_.size() + effects_.size());
  }

  template <typename Value>
  Column column(Value value) const {
    Column values(timings_.size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = roots_[i] * value(timings_[i]);
    return values;
  }

  Column unexplained(Column values) const {
    for (const auto& rows : blocks_) {
      double mean = 0;
      for (const size_t row : rows) mean += values[row] / static_cast<double>(rows.size());
      for (const size_t row : rows) values[row] -= mean;
    }
    for (const Column& effect : effects_) {
      const double share = dot(effect, values);
      for (size_t i = 0; i < values.size(); ++i) values[i] -= share * effect[i];
    }
    return values;
  }

  /// Gives its unexplained part, unless it has none.
  std::optional<Column> add_effect(const Column& values) {
    constexpr double kRounding = 1e-12;
    const Column rest = unexplained(values);
    const double squares = dot(rest, rest);
    if (squares <= kRounding * dot(values, values)) return std::nullopt;
    for (double& value : effects_.emplace_back(rest)) value /= std::sqrt(squares);
    return rest;
  }

 private:
  const std::vector<Timing>& timings_;
  Column roots_;
  std::vector<std::vector<size_t>> blocks_;
  std::vector<Column> effects_;  ///< orthonormal
};

/// Another process's burst of work can make one request many times as long, whatever its way.
void pull_in_outliers(const Fit& fit, Column& logs) {
  constexpr double kFewestToTell = 12, kSigmasPerMedian = 1.4826, kFarthest = 3;
  for (int pass = 0; pass < 3 && fit.freedom() >= kFewestToTell; ++pass) {
    const Column residuals = fit.unexplained(logs);
    std::vector<double> sizes;
    for (size_t i = 0; i < logs.size(); ++i) {
      if (std::abs(residuals[i]) > 1e-12) sizes.push_back(std::abs(residuals[i]) / fit.roots()[i]);
    }
    const double limit = kFarthest * kSigmasPerMedian * median(sizes).value_or(0);
    for (size_t i = 0; i < logs.size(); ++i)
      logs[i] +=
          std::clamp(residuals[i], -limit * fit.roots()[i], limit * fit.roots()[i]) - residuals[i];
  }
}

}  // namespace

double Estimate::speedup() const { return std::exp(log); }
double Estimate::low(double chance) const {
  return std::exp(log - standard_error * comparison::t_exceeded_by(chance, freedom));
}
double Estimate::high(double chance) const { return std::exp(2 * log) / low(chance); }

Estimate Estimate::operator+(const Estimate& other) const {
  return {log + other.log, std::hypot(standard_error, other.standard_error),
          std::min(freedom, other.freedom)};
}

std::optional<Estimate> estimate_gain(const std::vector<Timing>& timings, size_t before,
                                      size_t after) {
  Fit fit(timings);
  std::set<int64_t> groups;
  std::set<size_t> ways;
  for (const Timing& timing : timings) groups.insert(timing.group), ways.insert(timing.way);
  if (ways.erase(before) == 0 || ways.erase(after) == 0) return std::nullopt;
  for (const int64_t group : groups)
    fit.add_effect(fit.column([&](const Timing& t) { return t.group == group; }));
  for (const size_t way : ways)
    fit.add_effect(fit.column([&](const Timing& t) { return t.way == way; }));
  const auto contrast =
      fit.add_effect(fit.column([&](const Timing& t) { return t.way == before; }));
  if (!contrast || fit.freedom() < 1) return std::nullopt;

  Column logs = fit.column([](const Timing& t) { return std::log(t.ms); });
  pull_in_outliers(fit, logs);
  const Column residuals = fit.unexplained(logs);
  double noise = 0, influence = 0, own_noise = 0;
  for (size_t i = 0; i < logs.size(); ++i) {
    noise += std::pow(residuals[i] / fit.roots()[i], 2);
    influence += std::pow((*contrast)[i] * fit.roots()[i], 2);
    own_noise += std::pow((*contrast)[i] * residuals[i], 2);
  }
  // These two ways' own noise counts. While they have few timings, it is at least that of all ways.
  constexpr double kEnoughForOwnNoise = 24;
  const auto own_count = static_cast<double>(std::ranges::count_if(
      timings, [&](const Timing& t) { return t.way == before || t.way == after; }));
  const bool has_enough = own_count >= kEnoughForOwnNoise;
  const double variance =
      std::max(has_enough ? 0 : noise * influence, own_noise * static_cast<double>(logs.size())) /
      fit.freedom();
  const double squares = dot(*contrast, *contrast);
  return Estimate{dot(*contrast, logs) / squares, std::sqrt(variance) / squares,
                  has_enough ? std::min(fit.freedom(), own_count - 2) : fit.freedom()};
}

}  // namespace opscope::tuning
