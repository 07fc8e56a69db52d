#include "profiler/analysis/comparison/gate.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace opscope::comparison {
namespace {

/// How often the gate ends so, when it is looked at after each of up to 200 pairs of runs.
int outcomes_in_300(GateResult::Outcome wanted, double slowdown, double noise) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> ms(0, noise);
  int count = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<double> before, after;
    GateResult result;
    while (!result.is_settled && before.size() < 200) {
      before.push_back(ms(random));
      after.push_back((1 + slowdown) * ms(random));
      result =
          apply_gate({.total = judge(before, after, true, 1, Stopping::Sequential)}, 0.05, false);
    }
    count += result.outcome == wanted ? 1 : 0;
  }
  return count;
}

TEST(Gate, StaysValidWhenLookedAtAfterEveryPair) {
  using enum GateResult::Outcome;
  EXPECT_LE(outcomes_in_300(Passed, 0.051, 0.1), 3);
  EXPECT_EQ(outcomes_in_300(Passed, 0.3, 0.3), 0);
  EXPECT_GE(outcomes_in_300(Passed, 0, 0.05), 295);
  EXPECT_EQ(outcomes_in_300(Failed, 0.3, 0.1), 300);
}

TEST(Gate, TheSequentialBoundAgreesWithAHandCalculation) {
  // For 40 values: b = (0.0001 / 41) ^ (1 / 40) = 0.72391, and t^2 = 39 (1 - b) / (b - 1 / 41).
  EXPECT_NEAR(t_ever_exceeded_by(0.01, 39), 3.923, 0.002);
  EXPECT_TRUE(std::isinf(t_ever_exceeded_by(0.01, 2)));
}

}  // namespace
}  // namespace opscope::comparison
