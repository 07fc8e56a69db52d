#include "profiler/analysis/comparison/screening.hpp"

#include <gtest/gtest.h>

#include <random>

namespace opscope::test {
namespace {

using comparison::Screening;

/// `run` gives the time of one run of a program that takes this long.
template <typename Run>
bool is_gain(Screening& screening, double speedup, Run run) {
  screening.start_candidate();
  auto decision = Screening::Decision::RunAgain;
  while (decision == Screening::Decision::RunAgain)
    decision = screening.add_pair(run(speedup), run(1));
  return decision == Screening::Decision::Gain;
}

/// Of 2,000 candidates with this true speed-up, among runs that vary by 5%.
int gains_seen(double speedup) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, 0.05);
  int gains = 0;
  for (int tuning = 0; tuning < 400; ++tuning) {
    Screening screening;
    screening.add_repeat(noise(random), noise(random));
    for (int candidate = 0; candidate < 5; ++candidate)
      gains += is_gain(screening, speedup, [&](double ms) { return ms * noise(random); }) ? 1 : 0;
  }
  return gains;
}

TEST(Screening, PassesRealGainsAndLittleNoise) {
  EXPECT_LT(gains_seen(1), 140);
  EXPECT_GT(gains_seen(1.25), 1900);
}

TEST(Screening, FindsGainsAmongDisturbedRuns) {
  const auto gains_seen = [](double speedup) {
    std::mt19937 random(1);
    // As on a shared host: half of the runs take up to 1.8 times as long.
    const auto run = [&](double ms) {
      const double slowdown =
          random() % 2 == 0 ? 1 : std::uniform_real_distribution(1.15, 1.8)(random);
      return ms * slowdown * std::uniform_real_distribution(0.97, 1.03)(random);
    };
    int gains = 0;
    for (int trial = 0; trial < 2000; ++trial) {
      Screening screening;
      screening.add_repeat(run(speedup), run(speedup));
      gains += is_gain(screening, speedup, run) ? 1 : 0;
    }
    return gains;
  };
  EXPECT_LT(gains_seen(1), 240);  // fresh runs then weed these out
  EXPECT_GT(gains_seen(1.25), 1500);
}

TEST(Screening, GivesUpOnASlowCandidateAtOnceOnAQuietMachine) {
  Screening screening;
  screening.add_repeat(100, 101);
  screening.add_repeat(101, 100);
  screening.start_candidate();
  EXPECT_EQ(screening.add_pair(100, 125), Screening::Decision::NoGain);
  EXPECT_NEAR(screening.speedup(), 0.8, 1e-12);
}

}  // namespace
}  // namespace opscope::test
