#include "traces/steps/steps.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "tests/support/traces.hpp"
#include "traces/steps/repetition.hpp"
#include "traces/support/error.hpp"

namespace opscope::test {
namespace {

using testing::ElementsAre;

std::vector<double> busy_times(const Trace& trace, const StepOptions& options = {}) {
  const Steps steps(trace, Nesting(trace), options);
  std::vector<double> times;
  for (const Step& step : steps.all()) times.push_back(step.busy_ms);
  return times;
}

std::string eager_layer(int channels, int width = 8) {
  const std::string shape = fmt::format("1x{}x8x{}", channels, width);
  return create(convolution(channels, channels, width), "hit") +
         exec(reorder("abcd", "aBcd8b", shape)) + exec(convolution(channels, channels, width)) +
         exec(reorder("aBcd8b", "abcd", shape));
}

RC_GTEST_PROP(Repetition, FindsAnyLoopAfterAShortPrelude, (const std::vector<uint8_t>& body)) {
  const size_t repeats = *rc::gen::inRange<size_t>(3, 400);
  std::vector<uint32_t> tokens(*rc::gen::inRange<size_t>(0, 2), 1000);
  const size_t prelude = tokens.size();
  for (size_t i = 0; i < repeats; ++i) {
    for (const uint8_t token : body) tokens.push_back(token % 3);
    tokens.push_back(500);
  }
  const Repetition found = find_repetition(tokens, false);
  RC_ASSERT(found.period == body.size() + 1);
  RC_ASSERT(found.starts.size() == repeats);
  RC_ASSERT(found.starts.front() == prelude);
}

TEST(Steps, ReordersAndCreationsFallOnTheRightSideOfTheBoundary) {
  const std::string step = eager_layer(8) + eager_layer(16);
  const Trace trace =
      load_text(exec(reorder("a", "a", "4"), 100) + step + step + step + step + step);
  EXPECT_THAT(busy_times(trace), ElementsAre(8, 8, 8, 8, 8));
  EXPECT_EQ(Steps(trace, Nesting(trace)).steady_wall_ms(), std::nullopt);
}

TEST(Steps, WidthsMayVaryButChannelsTellLayersApart) {
  std::string log;
  for (int i = 0; i < 6; ++i)
    log += eager_layer(8, 10 + i % 3) + eager_layer(16, 10 + i % 3) + eager_layer(16, 10 + i % 3);
  EXPECT_EQ(busy_times(load_text(log)).size(), 6U);
}

TEST(Steps, OnePassThroughANetworkHasNone) {
  std::string log;
  for (const int channels : {8, 16, 16, 16, 24, 32, 32, 40}) log += eager_layer(channels);
  EXPECT_THAT(busy_times(load_text(log)), ElementsAre());
}

TEST(Steps, ACutLastStepIsNotAStep) {
  const std::string step = eager_layer(8) + eager_layer(16) + eager_layer(24) + eager_layer(32);
  EXPECT_THAT(busy_times(load_text(step + step + step + eager_layer(8))), ElementsAre(16, 16, 16));
}

TEST(Steps, BranchesMayRunInAnyOrder) {
  std::string log;
  for (const bool swapped : {false, true, true, false, true}) {
    log += eager_layer(8) + eager_layer(swapped ? 16 : 24) + eager_layer(swapped ? 24 : 16) +
           eager_layer(32);
  }
  EXPECT_THAT(busy_times(load_text(log)), ElementsAre(16, 16, 16, 16, 16));
}

TEST(Steps, AnOrderThatAlternatesDoesNotHalveTheCount) {
  std::string log;
  for (int step = 0; step < 4; ++step) {
    for (int layer = 0; layer < 12; ++layer)
      log += eager_layer(8 + (step % 2 == 1 && layer / 2 == 2 ? layer ^ 1 : layer));
  }
  EXPECT_EQ(busy_times(load_text(log)).size(), 4U);
}

TEST(Steps, SetUpAndOccasionalPrintingAreLookedThrough) {
  Script script;
  for (int i = 0; i < 500; ++i) script.op("aten::empty", 1).op("aten::normal_", 1);
  for (int i = 0; i < 6; ++i) {
    script.op("aten::randn", 1).op("aten::linear", 2).op("aten::relu", 4).op("aten::add_", 8);
    if (i % 3 == 0) script.op("aten::item", 0);
  }
  EXPECT_THAT(busy_times(script.finish()), ElementsAre(15, 15, 15, 15, 15, 15));
}

TEST(Steps, IdenticalBlocksAreOneStep) {
  Script script;
  for (int i = 0; i < 4; ++i) {
    for (int block = 0; block < 3; ++block) script.op("aten::linear", 1).op("aten::relu", 1);
    script.op("aten::mean", 1);
  }
  EXPECT_THAT(busy_times(script.finish()), ElementsAre(7, 7, 7, 7));
}

TEST(Steps, ThreadsWithLoopsOfTheirOwn) {
  Script script;
  for (const double pace : {1.0, 1.7}) {
    for (int i = 0; i < 5; ++i) script.exec(convolution(8, 8), pace).exec(convolution(8, 16), pace);
    script.new_thread();
  }
  const Trace trace = script.finish();
  const Steps steps(trace, Nesting(trace));
  EXPECT_EQ(steps.lanes(), 2U);
  EXPECT_EQ(steps.count(), 5U);
}

TEST(Steps, ThreadsThatTakeTurnsShareOneLoop) {
  for (const bool marked : {false, true}) {
    Script script;
    for (int thread = 0; thread < 2; ++thread) {
      script.wait(2 * thread);
      for (int i = 0; i < 3; ++i) {
        if (marked) script.begin(EventKind::Step, "step");
        script.exec(convolution(8, 8), 1).exec(convolution(8, 16), 1);
        if (marked) script.end();
        script.wait(2);
      }
      script.new_thread();
    }
    const Trace trace = script.finish();
    EXPECT_EQ(Steps(trace, Nesting(trace)).count(), 6U);
  }
}

void add_conv_op(Script& script, int channels, bool on_onednn = true) {
  script.begin(EventKind::Op, "aten::conv2d");
  on_onednn ? script.exec(convolution(channels, channels), 1) : script.wait(1);
  script.end().op("aten::relu", 1);
}

TEST(Steps, OpsWithTheSameNamesAndOtherChannelsAreOtherLayers) {
  Script script;
  for (const int channels : {8, 16, 24, 32}) add_conv_op(script, channels);
  EXPECT_THAT(busy_times(script.finish()), ElementsAre());
}

TEST(Steps, ASmallInputMayKeepAnOpOffOnednn) {
  Script script;
  for (int step = 0; step < 6; ++step) {
    add_conv_op(script, 8, step % 3 != 0);
    add_conv_op(script, 16, step % 3 == 2);
    script.op("aten::linear", 1);
  }
  EXPECT_EQ(busy_times(script.finish()).size(), 6U);
}

TEST(Steps, ACompilersTracingIsNotTheLoop) {
  Script script;
  for (int i = 0; i < 200; ++i) script.op(fmt::format("prims::op{}", i), 1);
  for (int step = 0; step < 5; ++step) {
    add_conv_op(script, 8);
    add_conv_op(script, 16);
  }
  EXPECT_THAT(busy_times(script.finish()), ElementsAre(4, 4, 4, 4, 4));
}

TEST(Steps, LayersOffOnednnAreToldByTheirPathsOrTheirTimes) {
  for (const bool with_paths : {false, true}) {
    Script script;
    for (int step = 0; step < 5; ++step) {
      for (const int layer : {9, 3, 1}) {
        if (with_paths) script.begin(EventKind::Layer, "module", std::to_string(layer));
        script.op("aten::linear", with_paths ? 1 : layer).op("aten::relu", 1);
        if (with_paths) script.end();
      }
    }
    EXPECT_EQ(busy_times(script.finish()).size(), 5U);
  }
}

TEST(InferredSteps, RunToTheNextOneAndTheLastToItsOwnEnd) {
  Script script;
  for (int step = 0; step < 4; ++step) {
    script.op("aten::randn", 1).op("aten::linear", 2).op("aten::relu", 4).op("aten::mean", 8);
    script.wait(16);
  }
  const Trace trace = script.finish();
  const Steps steps(trace, Nesting(trace));
  ASSERT_EQ(steps.count(), 4U);
  for (const Step& step : steps.all()) {
    EXPECT_NEAR(to_ms(step.start_ns), 31.0 * step.index, 1e-3);
    EXPECT_NEAR(step.wall_ms(), step.index < 3 ? 31 : 15, 1e-3);
    EXPECT_EQ(step.open_ended, step.index == 3);
  }
}

TEST(InferredSteps, ADataLoadersProcessHasNone) {
  Script model;
  Script loader;
  for (int i = 0; i < 5; ++i) model.exec(convolution(8, 8), 1).exec(convolution(8, 16), 1);
  for (int i = 0; i < 9; ++i) loader.op("aten::upsample_bilinear2d", 3).op("aten::relu", 4);
  std::vector<Trace> processes;
  processes.push_back(loader.finish());
  processes.push_back(model.finish());
  EXPECT_THAT(busy_times(merge(std::move(processes))), ElementsAre(2, 2, 2, 2, 2));
}

TEST(InferredSteps, AFewRepeatsMustCoverMoreWithoutSizes) {
  // Three repeats of two cover 6 of 9.
  Script primitives;
  Script ops;
  for (const int layer : {1, 2, 3, 4, 5, 4, 5, 4, 5}) {
    primitives.exec(convolution(8, 8 * layer), 1);
    ops.op(fmt::format("custom::op{}", layer), 1);
  }
  EXPECT_THAT(busy_times(primitives.finish()), ElementsAre(2, 2, 2));
  EXPECT_THAT(busy_times(ops.finish()), ElementsAre());
}

TEST(InferredSteps, LayersThatDifferOnlyInWidthAreOneStep) {
  std::string log;
  for (int step = 0; step < 5; ++step) {
    for (const int width : {32, 16, 8}) log += exec(convolution(8, 8, width));
  }
  EXPECT_THAT(busy_times(load_text(log)), ElementsAre(3, 3, 3, 3, 3));
}

TEST(InferredSteps, AnInputMayBeReorderedToAnotherLayoutEachTime) {
  std::string log;
  for (const char* layout : {"aBcd8b", "acdb", "aBcd16b", "acdb", "aBcd8b"}) {
    log += exec(reorder("abcd", layout, "1x8x8x8"), 4);
    log += exec(convolution(8, 8)) + exec(convolution(8, 16));
  }
  EXPECT_THAT(busy_times(load_text(log)), ElementsAre(6, 6, 6, 6, 6));
}

TEST(InferredSteps, OwnTheLayerThatOpensThem) {
  Script script;
  for (int step = 0; step < 4; ++step)
    script.begin(EventKind::Layer, "module", "net")
        .wait(1)
        .op("aten::linear", 2)
        .op("aten::relu", 4)
        .end();
  const Trace trace = script.finish();
  const Steps steps(trace, Nesting(trace));
  ASSERT_EQ(steps.count(), 4U);
  for (const Step& step : steps.all()) EXPECT_NEAR(to_ms(step.start_ns), 7.0 * step.index, 1e-3);
}

TEST(Steps, WarmUpIsTheFirstStepAndLeadingSlowOnes) {
  Script script;
  for (const double ms : {10, 40, 20, 10, 11, 30, 9, 10})
    script.begin(EventKind::Step, "step").op("work", ms).end();
  const Trace trace = script.finish();
  const Steps steps(trace, Nesting(trace));
  EXPECT_EQ(steps.warmup_count(), 3U);
  EXPECT_EQ(steps.steady_wall_ms(), 10);
  EXPECT_EQ(Steps(trace, Nesting(trace), {.warmup = 0}).steady_wall_ms(), 10.5);
  EXPECT_EQ(Steps(trace, Nesting(trace), {.warmup = 99}).steady_wall_ms(), std::nullopt);
}

TEST(Steps, InstantMarksAtTheTopOrTheBottom) {
  for (const bool at_top : {true, false}) {
    Script script;
    script.op("set up", 100);
    for (const double ms : {1, 2, 3}) {
      if (at_top) script.mark();
      script.op("a", ms).op("b", ms).op("c", ms);
      if (!at_top) script.mark();
    }
    EXPECT_THAT(busy_times(script.op("save", 100).finish()), ElementsAre(3, 6, 9));
  }
}

TEST(Steps, TheMedianResistsAStallAndThe99thPercentileShowsIt) {
  Script script;
  for (const double ms : {10, 10, 10, 110, 10, 10})
    script.begin(EventKind::Step, "step").op("work", ms).end();
  const Trace trace = script.finish();
  const Steps steps(trace, Nesting(trace));
  EXPECT_EQ(steps.steady_wall_ms(), 10);
  // Of five values it lies 0.96 of the way from the fourth to the fifth.
  EXPECT_NEAR(steps.steady_p99_ms().value(), 106, 1e-9);
}

TEST(Steps, TheUnfinishedLastStepOfACutTraceIsNotSteady) {
  for (const bool is_finished : {false, true}) {
    Script script;
    for (int step = 0; step < 4; ++step) {
      script.mark().op("a", 1).op("b", 1);
      if (step < 3 || is_finished) script.op("c", 8);
    }
    Trace trace = script.finish();
    trace.facts.cut.set("killed");
    const Steps steps(trace, Nesting(trace));
    EXPECT_EQ(steps.count(), 4U);
    EXPECT_EQ(steps.steady_count(), is_finished ? 3U : 2U);
    EXPECT_NEAR(steps.mean_steady_ms(), 10, 1e-3);
  }
}

TEST(Steps, AWorkerSharesTheStepsThatItRunsBeside) {
  Script model;
  Script worker;
  for (int i = 0; i < 3; ++i) model.begin(EventKind::Step, "step").op("infer", 10).end();
  for (int i = 0; i < 5; ++i) worker.op("decode", 8);
  std::vector<Trace> processes;
  processes.push_back(model.finish());
  processes.push_back(worker.finish());
  const Trace trace = merge(std::move(processes));
  const Steps steps(trace, Nesting(trace));
  std::vector<bool> is_steady;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (trace.label(event).name == "decode") is_steady.push_back(steps.is_steady(event));
  }
  // They start at 0, 8, 16, 24 and 32 ms, and the steady steps last from 10 to 30.
  EXPECT_THAT(is_steady, ElementsAre(false, false, true, true, false));
  EXPECT_EQ(steps.steady_busy_ms(), 10);
}

void add_call(Script& script, EventKind kind, const std::string& name, int blocks) {
  script.begin(kind, name, kind == EventKind::Layer ? name : "");
  for (int i = 0; i < blocks; ++i) script.exec(convolution(8, 8), 1).exec(convolution(8, 16), 1);
  script.end();
}

TEST(CalledSteps, AreTheModelsCallsAndNotItsBlocks) {
  for (const EventKind kind : {EventKind::Call, EventKind::Layer}) {
    Script script;
    for (int i = 0; i < 2; ++i) script.begin(kind, "initializer").wait(1).end();
    for (int i = 0; i < 3; ++i) {
      add_call(script, kind, "model", 4);
      script.op("aten::item", 1).wait(20);
    }
    const Trace trace = script.op("aten::copy_", 50).finish();
    const Steps steps(trace, Nesting(trace));
    EXPECT_EQ(steps.source(), Steps::Source::Calls);
    EXPECT_THAT(busy_times(trace), ElementsAre(9, 9, 9));
    EXPECT_EQ(steps.steady_wall_ms(), 29);
  }
}

TEST(CalledSteps, HoldEveryModelOfAnEnsembleWhicheverIsSlowest) {
  const std::vector<std::string> names{"first", "second", "third"};
  for (const std::string& slowest : names) {
    for (const bool has_a_thread_each : {false, true}) {
      Script script;
      for (int request = 0; request < 5; ++request) {
        if (has_a_thread_each) script.new_thread().wait(3 * request);
        for (const std::string& name : names)
          add_call(script, EventKind::Call, name, name == slowest ? 4 : 3);
      }
      const Trace trace = script.finish();
      const Steps steps(trace, Nesting(trace));
      EXPECT_EQ(steps.source(), Steps::Source::Calls) << slowest;
      EXPECT_EQ(steps.steady_wall_ms(), 20) << slowest;
      EXPECT_THAT(busy_times(trace), ElementsAre(20, 20, 20, 20, 20)) << slowest;
    }
  }
}

TEST(CalledSteps, HoldLikeModelsThatEachThreadCallsInTurn) {
  Script script;
  for (int thread = 0; thread < 2; ++thread) {
    script.new_thread().wait(thread);
    for (int request = 0; request < 3; ++request) {
      for (const char* name : {"first", "second"})
        script.begin(EventKind::Call, name).op("aten::conv2d", 2).end();
    }
  }
  EXPECT_THAT(busy_times(script.finish()), ElementsAre(4, 4, 4, 4, 4, 4));
}

TEST(CalledSteps, StartWithTheFirstStageThoughEachWasWarmedUpAlone) {
  Script script;
  for (const char* name : {"second", "first"}) add_call(script, EventKind::Call, name, 1);
  for (int request = 0; request < 5; ++request) {
    add_call(script, EventKind::Call, "first", 1);
    add_call(script, EventKind::Call, "second", 2);
  }
  EXPECT_THAT(busy_times(script.finish()), ElementsAre(4, 6, 6, 6, 6, 6));
}

TEST(CalledSteps, GiveWayToMarks) {
  Script script;
  for (int step = 0; step < 3; ++step) {
    script.begin(EventKind::Step, "step");
    for (int i = 0; i < 2; ++i) add_call(script, EventKind::Call, "model", 1);
    script.end();
  }
  EXPECT_THAT(busy_times(script.finish()), ElementsAre(4, 4, 4));
}

TEST(CalledSteps, AreNotTheCallsOfASmallPart) {
  Script script;
  for (int step = 0; step < 4; ++step) {
    for (const int channels : {24, 32}) {
      script.exec(convolution(channels, channels), 10);
      add_call(script, EventKind::Call, "activation", 1);
    }
  }
  EXPECT_THAT(busy_times(script.finish()), ElementsAre(24, 24, 24, 24));
}

TEST(CalledSteps, AreNotTheCallsOfASharedBlock) {
  Script script;
  for (int step = 0; step < 4; ++step) {
    script.begin(EventKind::Layer, "stem", "stem").exec(convolution(3, 8), 1).end();
    for (int i = 0; i < 3; ++i) add_call(script, EventKind::Layer, "block", 1);
  }
  EXPECT_THAT(busy_times(script.finish()), ElementsAre(7, 7, 7, 7));
}

TEST(CalledSteps, MayOverlapOnThreadsOfTheirOwn) {
  Script script;
  for (int request = 0; request < 30; ++request) {
    add_call(script.wait(3 * request), EventKind::Layer, "model", 4);
    script.new_thread();
  }
  const Trace trace = script.finish();
  const Steps steps(trace, Nesting(trace));
  EXPECT_EQ(steps.count(), 30U);
  EXPECT_EQ(steps.steady_wall_ms(), 8);
  EXPECT_THAT(busy_times(trace), testing::Each(8));
}

TEST(Steps, AnyOpCanBeTheStep) {
  const Trace trace = Script().op("load", 5).op("infer", 2).op("load", 5).op("infer", 3).finish();
  EXPECT_THAT(busy_times(trace, {.step_op = "infer"}), ElementsAre(2, 3));
  EXPECT_THROW(busy_times(trace, {.step_op = "absent"}), Error);
}

}  // namespace
}  // namespace opscope::test
