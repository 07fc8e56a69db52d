#include "profiler/table/display.hpp"

#include <gtest/gtest.h>

#include "profiler/present/threads.hpp"
#include "profiler/present/tuning.hpp"
#include "profiler/table/writers.hpp"

namespace opscope {
namespace {

TEST(Display, ASmallNegativeNumberIsNoNegativeZero) {
  EXPECT_EQ(display_cell(-0.3, Unit::Count, 0), "0");
  EXPECT_EQ(display_cell(-0.7, Unit::Count, 0), "-1");
  EXPECT_EQ(display_cell(-0.001, Unit::Milliseconds, 2), ">-0.01");
  EXPECT_EQ(display_cell(-0.007, Unit::Milliseconds, 2), "-0.01");
}

TEST(Display, ATinyFactorIsNotZero) { EXPECT_EQ(display_cell(0.002, Unit::Factor, 2), "<0.01x"); }

TEST(Display, TheColumnThatBecomesTheFirstKeepsItsWidth) {
  Result result;
  result.table = {{{"role", "Role", Unit::Text, 1}, {"cause", "Cause"}, {"op", "Op"}},
                  {{std::string("weights"), std::string("layout-break"), std::string("relu")}}};
  EXPECT_EQ(to_text(result, {.width = 20}), "Cause        Op\nlayout-break relu\n");
}

TEST(Display, APoolThatHasNearlyAllTheWaitingIsNamed) {
  const Pool own{.kind = PoolKind::Main}, idle{.kind = PoolKind::Other, .library = "tokens.so"};
  const auto cpus_line = [&](double idle_wait_ms) {
    const ThreadUse use{.pools = {{&own, 100, 5}, {&idle, 1, idle_wait_ms}}, .wait_share = 0.5};
    return present::thread_remarks(Trace(), use)[0].second;
  };
  EXPECT_EQ(cpus_line(95), "threads wait for one 50.0% of the time, nearly all in tokens.so");
  EXPECT_EQ(cpus_line(5), "threads wait for one 50.0% of the time");
}

std::string start_up_remark(double setup_ms, double saved_ms) {
  tuning::Tuning tuning;
  tuning.remedies.push_back({.choice = {"keep-pages"}, .status = tuning::Status::Kept});
  tuning.gain = {.before_ms = 100, .after_ms = 100 - saved_ms};
  tuning.setup_ms = setup_ms;
  for (const auto& [label, text] : present::tuning_result(tuning).summary) {
    if (label == "Start-up") return text;
  }
  return {};
}

TEST(Display, StartUpIsWeighedAgainstWhatAStepSaves) {
  EXPECT_EQ(start_up_remark(5, 10), "the first calls are not noticeably slower");
  EXPECT_EQ(start_up_remark(255, 10), "255 ms longer, which 26 requests repay");
  EXPECT_EQ(start_up_remark(255, 0), "255 ms longer");
}

}  // namespace
}  // namespace opscope
