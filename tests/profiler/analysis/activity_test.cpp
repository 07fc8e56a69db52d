// Ticks and clocks, with figures worked by hand.

#include <gmock/gmock.h>

#include "profiler/analysis/advice/advise.hpp"
#include "profiler/analysis/report/report.hpp"
#include "tests/support/traces.hpp"
#include "traces/file/trace_file.hpp"

namespace opscope::test {
namespace {

constexpr int64_t kMillisecond = 1'000'000;

/// Eleven steps of a 100 ms product of 2 MFLOP, with a tick every 4 ms.
Trace products_with_ticks(bool meets_denormals) {
  Script script;
  for (int step = 0; step < 11; ++step)
    script.begin(EventKind::Step, "step").op("aten::mm", 100).end();
  Trace trace = script.finish();
  for (Label& label : trace.labels) {
    if (label.name == "aten::mm")
      label.inputs.tensors.assign(2, {.type = DataType::F32, .dims = {100, 100}});
  }
  trace.activity.pools = {{.kind = PoolKind::Main, .threads = 1, .affinity = {{2, 0, 1}}}};
  trace.activity.frames = {{kNone, "main", true}};
  for (int64_t ms = 2; ms < 1100; ms += 4)
    trace.activity.ticks.push_back(
        {ms * kMillisecond, 4 * kMillisecond, 0, 0, 0, ThreadState::Working, meets_denormals});
  trace.facts.peak_gflop_per_s.set("2");
  trace.facts.peak_gb_per_s.set("100");
  return trace;
}

TEST(Denormals, AreFoundWhereTheyAreMetAndCostly) {
  const auto found = [](bool meets_denormals, const char* slowdown) {
    Trace trace = products_with_ticks(meets_denormals);
    trace.facts.denormal_slowdown.set(slowdown);
    const Advice advice = advise(Profile(std::move(trace)));
    const auto finding = std::ranges::find(advice.findings, "denormals", &Finding::id);
    return finding != advice.findings.end() ? finding->range : std::nullopt;
  };
  // At its peak the machine would take 1 ms, in each of ten steady steps.
  ASSERT_TRUE(found(true, "30"));
  EXPECT_NEAR(found(true, "30")->low_ms, 960, 1e-6);
  EXPECT_NEAR(found(true, "30")->high_ms, 990, 1e-6);
  EXPECT_FALSE(found(true, "1.1"));
  EXPECT_FALSE(found(false, "30"));
}

TEST(Activity, SurvivesAFileAndAMerge) {
  Trace trace = products_with_ticks(true);
  trace.activity.loads = {{0, -5, 1100 * kMillisecond, 900 * kMillisecond, 300 * kMillisecond}};
  trace.activity.clocks = {{0, 7, 5, 3, ThreadClock::Edge::End}};
  trace.activity.calls = {{0, 9, 12, 2, 200, 30, 360}};
  const std::string file = encode_trace_file(trace);
  EXPECT_EQ(encode_trace_file(load_text(file)), file);
  const Profile twice(merge({load_text(file), load_text(file)}));
  const Report found = report(twice);
  EXPECT_NEAR(found.rows.at(0).cores_used.value(), 1, 1e-9);
  EXPECT_NEAR(found.threads.wait_share.value(), 0.25, 1e-9);
  EXPECT_EQ(twice.trace.activity.calls.at(1).padding, 360);
}

TEST(Requests, AreSplitWhereTheNextIsPrepared) {
  // 2 ms of tokenizing, 10 in the model, and then 3 on the CPU and 20 asleep.
  Script script;
  std::vector<ThreadClock> clocks;
  for (int64_t i = 0; i < 6; ++i) {
    script.begin(EventKind::Range, "transformers.tokenizer").wait(2).end().wait(1);
    script.begin(EventKind::Call, "model").op("aten::linear", 10).end().wait(23);
    for (const int64_t ms : {0, 2, 3, 13})
      clocks.push_back({0, (36 * i + ms) * kMillisecond, (16 * i + ms) * kMillisecond, i});
  }
  Trace trace = script.finish();
  trace.activity.clocks = clocks;
  const Report found = report(Profile(std::move(trace)));
  const RequestTimes& requests = found.requests.value();
  EXPECT_NEAR(requests.preparing_ms, 3, 1e-9);
  EXPECT_NEAR(requests.model_ms, 10, 1e-9);
  EXPECT_NEAR(requests.following_ms, 3, 1e-9);
  EXPECT_NEAR(requests.median_ms, 16, 1e-9);
  EXPECT_NEAR(requests.idle_ms, 20, 1e-9);
}

TEST(SlowStart, IsAWarmUpThatDwarfsTheSteps) {
  const auto once_ms = [](double first_ms) {
    Script script;
    for (int step = 0; step < 11; ++step)
      script.begin(EventKind::Step, "step").op("a", step == 0 ? first_ms : 10).end();
    const Advice advice = advise(Profile(script.finish()));
    return advice.findings.empty() ? std::nullopt : advice.findings[0].once_ms;
  };
  EXPECT_EQ(once_ms(5010), 5000);
  EXPECT_EQ(once_ms(500), std::nullopt);
}

}  // namespace
}  // namespace opscope::test
