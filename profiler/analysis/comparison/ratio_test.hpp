#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace opscope::comparison {

constexpr double kSignificance = 0.01;

/// Both are corrected for the number of tests, so the interval leaves out 1 just when p < 0.01.
struct RatioTest {
  double low, high, p_value;
};

/// Whether the number of runs was set beforehand, or they went on until the result was clear.
enum class Stopping : uint8_t { Fixed, Sequential };

double mean(const std::vector<double>& values);
/// The value that Student's t exceeds with this chance.
double t_exceeded_by(double chance, double freedom);

/// Likewise for |t|, but with this chance of ever exceeding it, however often it is looked at as
/// the values come in. Infinite while they are too few.
double t_ever_exceeded_by(double chance, double freedom);

/// A t-test on the logarithm of mean(before) / mean(after), with one value per run: Welch's, or
/// the paired one. Needs two runs a side, and gives nothing if a mean is 0.
std::optional<RatioTest> test_ratio(const std::vector<double>& before,
                                    const std::vector<double>& after, bool paired, size_t tests,
                                    Stopping stopping = Stopping::Fixed);

}  // namespace opscope::comparison
