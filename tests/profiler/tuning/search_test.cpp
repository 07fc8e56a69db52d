#include <gmock/gmock.h>

#include "tests/support/simulated_trials.hpp"

namespace opscope::tuning {
namespace {

constexpr const char* kPacking = "pack-linear-weights";

const TriedRemedy& tried(const Tuning& tuning, std::string_view id) {
  return *std::ranges::find(tuning.remedies, id,
                            [](const TriedRemedy& row) { return row.choice.id; });
}

TEST(Estimate, TakesOutTheSizesOfRequestsAndTheSpeedsOfProcesses) {
  // Requests of 10, 100, 30 and 50 ms. The second process is half as fast, and way 1 saves a fifth.
  const std::vector<Timing> timings{{0, 0, 0, 10}, {1, 1, 0, 80},  {0, 2, 0, 30}, {1, 3, 0, 40},
                                    {1, 0, 1, 16}, {0, 1, 1, 200}, {1, 2, 1, 48}, {0, 3, 1, 100}};
  EXPECT_NEAR(estimate_gain(timings, 0, 1).value().speedup(), 1.25, 1e-9);
  EXPECT_FALSE(estimate_gain({timings.begin(), timings.begin() + 4}, 0, 1));
}

TEST(Search, FindsFivePercentNineTimesInTen) {
  auto results = simulate({{{kPacking, 1.05}, {"bind-threads", 1}, {"keep-pages", 1}}}, 200);
  EXPECT_GE(results.share_kept[kPacking], 0.9);
  EXPECT_LE(results.share_with_useless, 0.02);
}

TEST(Search, KeepsNoUselessRemedyBesideARealGain) {
  auto results = simulate(
      {{{kPacking, 1.7}, {"bind-threads", 1}, {"keep-pages", 1}, {"channels-last", 0.7}}}, 200);
  EXPECT_GE(results.share_kept[kPacking], 0.99);
  EXPECT_LE(results.share_with_useless, 0.02);
  EXPECT_LE(results.most_runs, 12);
}

TEST(Search, KeepsNoUselessRemedyOnWholeRuns) {
  EXPECT_LE(simulate({.gains = {{"jemalloc", 1}}, .can_race = false}, 200).share_with_useless,
            0.02);
}

TEST(Search, KeepsOneOfTwoThatGiveTheSameGain) {
  auto results = simulate({.gains = {{"keep-pages", 1.4}, {"inference-mode", 1.4}},
                           .overlap = {"keep-pages", "inference-mode"}},
                          50);
  EXPECT_NEAR(results.share_kept["keep-pages"] + results.share_kept["inference-mode"], 1, 0.05);
}

TEST(Search, KeepsOneOfTwoThatGainAloneAndLoseTogether) {
  auto results = simulate({.gains = {{"no-spinning", 1.15}, {"torch-threads", 1.15}},
                           .request_noise = 0.07,
                           .overlap = {"no-spinning", "torch-threads"},
                           .loss_of_overlap = 1.3},
                          400);
  EXPECT_NEAR(results.share_kept["no-spinning"] + results.share_kept["torch-threads"], 1, 0.2);
}

TEST(Search, ALowerPrecisionMustBeatWhatItTakesTheCallsOf) {
  const auto share_kept = [](double bf16, double int8, const char* id) {
    auto results = simulate({.gains = {{kPacking, 1.7}, {"bf16", bf16}, {"int8", int8}},
                             .precedence = {"int8", "bf16", kPacking}},
                            20);
    return results.share_kept.size() == 1 ? results.share_kept[id] : 0;
  };
  EXPECT_GT(share_kept(2.5, 3, "int8"), 0.99);
  EXPECT_GT(share_kept(2.5, 2, "bf16"), 0.99);
  EXPECT_GT(share_kept(1.5, 1.3, kPacking), 0.99);
}

TEST(Search, GivesTheSpeedUpOfAllThatIsKept) {
  const Tuning tuning = SimulatedTrials({{{kPacking, 1.5}, {"keep-pages", 1.2}}}, 1).tune();
  EXPECT_NEAR(tuning.gain.speedup().value(), 1.8, 0.1);
  EXPECT_NEAR(tried(tuning, "keep-pages").speedup.value(), 1.2, 0.08);
}

TEST(Search, RejectsWhatCrashesOrChangesTheOutputs) {
  const Tuning tuning =
      SimulatedTrials({.gains = {{kPacking, 1.5}, {"channels-last", 2}, {"bind-threads", 2}},
                       .change_outputs = {"channels-last"},
                       .crash = {"bind-threads"}},
                      1)
          .tune();
  EXPECT_EQ(tuning.kept(), Choices{{kPacking}});
  EXPECT_EQ(tried(tuning, "channels-last").status, Status::ChangesOutput);
  EXPECT_EQ(tried(tuning, "bind-threads").status, Status::Failed);
}

TEST(Search, BlamesNoRemedyForAProgramThatFailsAtTimes) {
  for (const size_t period : {2U, 3U, 4U}) {
    const Tuning tuning =
        SimulatedTrials({.gains = {{kPacking, 1.5}}, .plain_fails_every = period}, 1).tune();
    EXPECT_NE(tried(tuning, kPacking).status, Status::Failed);
  }
}

TEST(Search, OnlySuggestsWhatIsNotAllowed) {
  const Tuning tuning = SimulatedTrials({{{"inference-mode", 1.5}}}, 1).tune(false);
  EXPECT_EQ(tried(tuning, "inference-mode").status, Status::Suggested);
  EXPECT_TRUE(tuning.kept().empty());
}

TEST(Search, SaysHowManyRequestsAShortRunNeeds) {
  const Tuning tuning =
      SimulatedTrials({.gains = {{kPacking, 1.04}}, .requests = 6, .request_noise = 0.3}, 3).tune();
  EXPECT_THAT(tried(tuning, kPacking).reason, testing::HasSubstr("requests would do"));
}

}  // namespace
}  // namespace opscope::tuning
