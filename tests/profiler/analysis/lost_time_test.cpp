// Stalls, page faults and gaps, with figures worked by hand.

#include <gmock/gmock.h>

#include "profiler/analysis/advice/advise.hpp"
#include "profiler/analysis/report/report.hpp"
#include "tests/support/traces.hpp"

namespace opscope::test {
namespace {

/// Eleven steps of a 1 ms weight reorder and a 9 ms convolution, of which ten are steady.
Trace repacking_steps(const std::map<int, double>& slow_reorders = {}) {
  Script script;
  for (int step = 0; step < 11; ++step) {
    script.begin(EventKind::Step, "step")
        .exec(reorder("abcd", "ABcd8b8a", "16x8x3x3"),
              slow_reorders.contains(step) ? slow_reorders.at(step) : 1)
        .exec(convolution(8, 16), 9)
        .end();
  }
  return script.finish();
}

double saving_per_step(Trace trace, std::string_view id) {
  const Advice advice = advise(Profile(std::move(trace), {.warmup = 1}));
  const auto found = std::ranges::find(advice.findings, id, &Finding::id);
  return found == advice.findings.end() ? 0 : *found->saving_ms / 10;
}

TEST(LostTime, OneStallDoesNotDecideASaving) {
  EXPECT_DOUBLE_EQ(saving_per_step(repacking_steps({{5, 500}}), "weights-reordered"), 1);
  // Three steps in ten are a habit.
  EXPECT_DOUBLE_EQ(
      saving_per_step(repacking_steps({{3, 11}, {6, 11}, {9, 11}}), "weights-reordered"), 4);
}

TEST(LostTime, PageFaultsAreNotBlamedOnTheEventsThatTheyFellIn) {
  // Each step has 1,000 faults and 2 ms of system time, so a fault takes 2 us.
  Trace trace = repacking_steps();
  trace.samples = {{.time_ns = 10'000'000},
                   {.time_ns = 110'000'000, .page_faults = 10'000, .system_ns = 20'000'000}};
  EXPECT_DOUBLE_EQ(saving_per_step(trace, "page-faults"), 2);
  EXPECT_NEAR(saving_per_step(trace, "weights-reordered"), 0.8, 1e-9);

  trace.events.usage.resize(trace.events.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (is_primitive(trace.events.kind[event]))
      trace.events.usage[event] =
          trace.intern_usage({trace.descriptor(event).is_reorder ? 400 : 600});
  }
  EXPECT_NEAR(saving_per_step(trace, "weights-reordered"), 1 - 400 * 0.002, 1e-9);
}

TEST(LostTime, ShortGapsAreDispatchAndLongOnesAreUnknown) {
  Script script;
  for (int step = 0; step < 3; ++step) {
    script.begin(EventKind::Step, "step").op("a", 2).wait(0.25).op("b", 3).wait(4).op("c", 1);
    script.begin(EventKind::Range, "enumerate(DataLoader)#next").op("d", 1).wait(6).end().end();
  }
  const StepCoverage coverage = report(Profile(script.finish())).coverage.value();
  EXPECT_DOUBLE_EQ(coverage.in_ops_ms, 6);
  EXPECT_DOUBLE_EQ(coverage.between_ops_ms, 0.25);
  EXPECT_DOUBLE_EQ(coverage.unexplained_ms, 4);
  EXPECT_DOUBLE_EQ(coverage.input_wait_ms, 7);
}

TEST(Roofline, TheLongerOfArithmeticAndTrafficIsTheLimit) {
  // 2 * 64 * 64 * 64 operations, and three matrices of 64 * 64 * 4 bytes.
  Trace trace =
      load_text(exec("cpu,matmul,gemm:jit:f32,undef,src:f32::blocked:ab::f0 "
                     "wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,,,64x64:64x64",
                     1));
  const auto share = [&](const char* gflop_per_s, const char* gb_per_s) {
    trace.facts.peak_gflop_per_s.set(gflop_per_s);
    trace.facts.peak_gb_per_s.set(gb_per_s);
    return report(Profile(trace), {.keys = {GroupKey::Shape}}).rows.at(0).peak_share;
  };
  EXPECT_DOUBLE_EQ(share("1", "1").value(), 0.524288);
  EXPECT_DOUBLE_EQ(share("100", "1").value(), 0.049152);
  EXPECT_EQ(share("", ""), std::nullopt);
}

}  // namespace
}  // namespace opscope::test
