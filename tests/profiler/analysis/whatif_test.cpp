#include "profiler/analysis/prediction/whatif.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "profiler/analysis/prediction/benchdnn.hpp"
#include "profiler/present/advice.hpp"
#include "profiler/present/prediction.hpp"
#include "tests/support/traces.hpp"

namespace opscope {
namespace {

/// Steps of 20 ms: two layers of weight reorder (1), entry (1), convolution (4) and exit (1), and 6
/// outside oneDNN.
Trace eager_steps() {
  test::Script script;
  for (int step = 0; step < 4; ++step) {
    script.begin(EventKind::Step, "step");
    for (const int channels : {8, 16}) {
      script.begin(EventKind::Op, "conv")
          .exec(test::reorder("abcd", "aBcd8b", fmt::format("1x{}x8x8", channels)), 1)
          .exec(test::reorder("abcd", "ABcd8b8a", fmt::format("{}x{}x3x3", 2 * channels, channels)),
                1)
          .exec(test::convolution(channels, 2 * channels), 4)
          .exec(test::reorder("aBcd8b", "abcd", fmt::format("1x{}x8x8", 2 * channels)), 1)
          .end()
          .op("relu", 3);
    }
    script.end();
  }
  Trace trace = script.finish();
  trace.facts.framework.set("PyTorch 2.10");
  return trace;
}

Facts one_thread() {
  Facts here;
  here.threads.set("1");
  return here;
}

/// The replay is twice as fast as the recording. Channels-last needs no activation reorders, and
/// makes its kernels `slowdown` times slower.
ReplayTimes answer_to(const ReplayScript& script, double slowdown, bool covers_second = true) {
  ReplayTimes times;
  for (const Scenario& scenario : script.scenarios) {
    const bool is_last = scenario.layouts == Scenario::Layouts::ChannelsLast;
    const ReplayedItem kept{.ms = 0.5}, dropped{.is_dropped = true};
    const ReplayedItem activations =
        scenario.layouts == Scenario::Layouts::Recorded ? kept : dropped;
    const ReplayedItem weights = scenario.packs_weights ? dropped : kept;
    const ReplayedItem kernel{.ms = is_last ? 2 * slowdown : 2, .is_changed = is_last};
    times.push_back(
        {activations, weights, kernel, activations, activations, weights, kernel, activations});
    if (!covers_second) times.back()[6].mismatch = "another kernel";
  }
  return times;
}

TEST(WhatIf, AppliesTheReplaysRatiosToTheRecordedTimes) {
  const Profile profile(eager_steps());
  const ReplayPlan plan = plan_replay(profile, one_thread());
  using enum ReplayScript::Part;
  std::vector<ReplayScript::Part> parts;
  for (const auto& item : plan.script.items) parts.push_back(item.part);
  EXPECT_THAT(parts, testing::ElementsAre(BorderReorder, WeightReorder, Compute, InnerReorder,
                                          InnerReorder, WeightReorder, Compute, BorderReorder));
  const Table rows =
      present::whatif_result(profile, predict(plan, answer_to(plan.script, 1.25))).table;
  const std::vector<std::pair<std::string, double>> expected{
      {"as-recorded", 20}, {"channels-last", 18},        {"weights-packed", 18},
      {"blocked", 14},     {"channels-last-packed", 16}, {"best", 14}};
  ASSERT_EQ(rows.rows.size(), expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_EQ(rows.at(i, "scenario"), Value(expected[i].first));
    EXPECT_NEAR(*as_number(rows.at(i, "predicted_step_ms")), expected[i].second, 1e-6);
    EXPECT_NEAR(*as_number(rows.at(i, "coverage")), 0.7, 1e-6);
  }
}

TEST(WhatIf, HoldsWhatIsNotCoveredConstant) {
  const Profile profile(eager_steps());
  const ReplayPlan plan = plan_replay(profile, one_thread());
  const Result result =
      present::whatif_result(profile, predict(plan, answer_to(plan.script, 1.25, false)));
  EXPECT_NEAR(*as_number(result.table.at(1, "predicted_step_ms")), 17, 1e-6);
  EXPECT_NEAR(*as_number(result.table.at(1, "coverage")), 0.5, 1e-6);
  EXPECT_THAT(
      result.warnings,
      testing::Contains(testing::HasSubstr("20.0% of the time are not covered: another kernel")));
}

TEST(WhatIf, AReplayThatCoversNothingPredictsNothing) {
  const Profile profile(eager_steps());
  const ReplayPlan plan = plan_replay(profile, one_thread());
  ReplayTimes times = answer_to(plan.script, 1.25);
  for (auto& scenario : times) {
    for (ReplayedItem& item : scenario) item = {.mismatch = "another kernel"};
  }
  const Table table = present::whatif_result(profile, predict(plan, times)).table;
  EXPECT_EQ(table.at(1, "speedup"), Value());
  EXPECT_EQ(table.at(1, "predicted_step_ms"), Value());
}

TEST(WhatIf, AdviceDropsAFixThatLosesTime) {
  const Profile profile(eager_steps());
  const ReplayPlan plan = plan_replay(profile, one_thread());
  const auto savings = [&](double slowdown) {
    const Table rows =
        present::advice_result(
            profile,
            advise(profile, measured_gains(predict(plan, answer_to(plan.script, slowdown)))))
            .table;
    std::map<std::string, double> found;
    for (size_t i = 0; i < rows.rows.size(); ++i) {
      if (rows.at(i, "saving_is_measured") == Value(true))
        found[std::get<std::string>(rows.at(i, "id"))] =
            std::round(*as_number(rows.at(i, "saving_ms_per_step")));
    }
    return found;
  };
  EXPECT_EQ(savings(1.125),
            (std::map<std::string, double>{{"layout-round-trips", 3}, {"weights-reordered", 2}}));
  EXPECT_EQ(savings(2), (std::map<std::string, double>{{"weights-reordered", 2}}));
}

TEST(WhatIf, AnAddedReorderIsScaledLikeTheRecordedOnes) {
  const Profile profile(eager_steps());
  const ReplayPlan plan = plan_replay(profile, one_thread());
  ReplayTimes times = answer_to(plan.script, 1);
  times[1][2].added_ms = 0.75;
  // Channels-last drops four reorders of 1 ms; reorders took twice as long when recorded.
  EXPECT_NEAR(predict(plan, times).step_ms(Scenario::Kind::ChannelsLast), 20 - 4 + 1.5, 1e-6);
  times[1].pop_back();
  EXPECT_ANY_THROW(predict(plan, times));
}

TEST(WhatIf, TriesHalfTwiceAndAllOfTheThreadsThatTheRunnerHas) {
  const auto thread_counts = [](const char* recorded, const char* available) {
    Trace trace = eager_steps();
    trace.facts.threads = {};
    if (recorded != nullptr) trace.facts.threads.set(recorded);
    Facts runner;
    runner.threads.set(available);
    const ReplayPlan plan = plan_replay(Profile(std::move(trace)), runner);
    std::vector<int> counts;
    for (const Scenario& scenario : plan.script.scenarios) {
      if (counts.empty() || scenario.kind == Scenario::Kind::OtherThreadCount)
        counts.push_back(scenario.threads);
    }
    return counts;
  };
  using testing::ElementsAre;
  EXPECT_THAT(thread_counts("4", "16"), ElementsAre(4, 2, 8, 16));
  EXPECT_THAT(thread_counts("64", "4"), ElementsAre(4, 2));
  EXPECT_THAT(thread_counts(nullptr, "6"), ElementsAre(6, 3));
  EXPECT_THAT(thread_counts("0", "2"), ElementsAre(1, 2));
}

TEST(Plans, TheirConversionsAreNoFinding) {
  for (const char* layout : {"propagate", "auto"}) {
    std::string log;
    for (int step = 0; step < 4; ++step)
      log += test::exec(test::convolution(8, 16)) +
             test::exec(test::reorder("aBcd8b", "aBcd16b", "1x16x8x8")) +
             test::exec(test::convolution(16, 32, 8, "aBcd16b"));
    Trace trace = test::load_text(log);
    trace.facts.layout.set(layout);
    EXPECT_EQ(advise(Profile(std::move(trace))).findings.size(),
              std::string(layout) == "auto" ? 0U : 1U);
  }
}

TEST(Benchdnn, SpellsThePrimitiveAndQuotesTheLogsText) {
  const Profile profile(test::load_text(test::exec(test::convolution(8, 16), 3) +
                                        test::exec(test::reorder("abcd", "$(x)", "1x8x8x8"))));
  const Table rows = present::benchdnn_result(profile, benchdnn_commands(profile, 5)).table;
  EXPECT_EQ(rows.at(0, "command"),
            Value("benchdnn --conv --mode=P --allow-enum-tags-only=0 --dir=FWD_I --dt=f32:f32:f32 "
                  "--stag=any --wtag=any --dtag=any --alg=direct "
                  "mb1_ic8oc16_ih8oh8kh3sh1dh0ph1_iw8ow8kw3sw1dw0pw1"));
  EXPECT_EQ(rows.at(1, "command"), Value("benchdnn --reorder --mode=P --allow-enum-tags-only=0 "
                                         "--sdt=f32 --ddt=f32 --stag=abcd '--dtag=$(x)' 1x8x8x8"));
}

// The expected words are from benchdnn's manual for each driver.
TEST(Benchdnn, FollowsEachDriversSyntax) {
  const auto row = [](const std::string& descriptor) {
    const BenchdnnCommand found =
        benchdnn_commands(Profile(test::load_text(test::exec(descriptor))), 1).at(0);
    return found.command + (found.left_out.empty() ? "" : " # without " + found.left_out.front());
  };
  const std::string in = "src:f32::blocked:ab::f0 ", out = "dst:f32::blocked:ab::f0";
  for (const auto& [descriptor, expected] : std::vector<std::pair<std::string, std::string>>{
           {"cpu,concat,any,undef," + in + in + out + ",,axis:1,2x8:2x8",
            "--sdt=f32 --ddt=f32 --stag=ab:ab "},
           {"cpu,softmax,jit,backward_data," + in + out + " diff_" + out + ",,axis:1,8x10",
            "--ddt=f32 --stag=ab --dtag=ab "},
           {"cpu,matmul,jit,undef," + in +
                "wei:f32::blocked:ab::f0 bia:f32::blocked:ab::f0_mask1 " + out + ",,,2x4:4x8",
            "--bia_mask=1 "},
           {"cpu,convolution,jit,forward_inference," + in + out +
                ",,alg:convolution_winograd,mb1_ic8oc8",
            "--alg=wino "},
           {"cpu,batch_normalization,jit,forward_inference," + in + ",,flags:GS,mb2ic8",
            "--flags=GCH "},
           {"cpu,layer_normalization,jit,forward_inference," + in + "dst:s8::blocked:ab::f0,,,2x8",
            "--dt=f32:s8 "},
           {"gpu,eltwise,ocl,forward_inference," + in + out + ",,,2x8", "--engine=gpu "},
           {"cpu,reorder,jit,undef,src:f32::blocked:ab:4096x1:f0 " + out + ",,,2x8",
            "--dtag=ab --strides=4096x1: "},
           {"cpu,matmul,ref_grouped:any,undef,src:f32::sparse:grouped:0:3:f0 "
            "wei:f32::blocked:abc::f0 dst:f32::sparse:grouped:0:3:f0,,,10x4:3x4x8",
            "--wtag=abc --grouped=0:3:4+3+3 10x4:3x4x8 # without group-sizes"},
           {"cpu,reorder,jit,undef," + in + "dst:s8::blocked:ab::f1:s8m1,,,2x8",
            "--oflag=s8s8_comp:1 "}}) {
    EXPECT_THAT(row(descriptor), testing::HasSubstr(expected));
  }
}

}  // namespace
}  // namespace opscope
