#include "profiler/analysis/report/report.hpp"

#include <gmock/gmock.h>

#include "profiler/present/report.hpp"
#include "profiler/table/writers.hpp"
#include "tests/support/traces.hpp"
#include "traces/support/text.hpp"

namespace opscope::test {
namespace {

Result reported(const Profile& profile, const ReportOptions& options = {}) {
  return present::report_result(profile, report(profile, options));
}

using testing::ElementsAre;
using testing::HasSubstr;

/// Three steps of 20 ms. Each has a 10 ms convolution op (1 creating, 2 reordering, 6 computing),
/// a 4 ms op off oneDNN, a loose 1 ms reorder, and 5 ms of nothing.
Trace three_steps() {
  Script script;
  for (int i = 0; i < 3; ++i) {
    script.begin(EventKind::Step, "step").begin(EventKind::Layer, "stem", "stem");
    script.begin(EventKind::Op, "conv2d").begin(EventKind::Op, "_convolution").wait(1);
    script.create(convolution(8, 16), i == 0 ? CacheState::Miss : CacheState::Hit, 1);
    script.exec(reorder("abcd", "aBcd8b", "1x8x8x8"), 2)
        .exec(convolution(8, 16), 6)
        .end()
        .end()
        .end();
    script.op("relu", 4).exec(reorder("a", "a", "4"), 1).wait(5).end();
  }
  return script.finish();
}

std::vector<std::string> csv_lines(const Result& result) {
  const std::string csv = to_csv(result.table);
  const auto lines = split(trim(csv), '\n');
  return {lines.begin() + 1, lines.end()};
}

TEST(Report, OpsCountOnceWithWhatTheyHold) {
  const Result result = reported(Profile(three_steps()));
  EXPECT_THAT(csv_lines(result),
              ElementsAre("conv2d,3,30,10,10,10,0.666666666666667,10,10,24,6,3,2,1,0.8,",
                          "relu,3,12,4,4,4,0.266666666666667,4,4,0,0,0,0,0,0,",
                          "(outside any op),3,3,1,1,1,0.0666666666666667,1,1,3,3,0,0,0,1,"));
  EXPECT_THAT(
      to_json(result),
      HasSubstr(
          R"("total_ms": 45, "exec_calls": 9, "exec_ms": 27, "reorder_calls": 6, "reorder_ms": 9, )"
          R"("create_calls": 3, "create_ms": 3, "cache_hits": 2, "cache_misses": 1, "steps": 3, )"
          R"("step_ms": 20, "wall_ms": 60, "outside_onednn_ms": 30)"));
}

TEST(Report, AnOpThatOtherThreadsWorkForHasNoKnownShareInOnednn) {
  Script script;
  script.op("product", 10).op("relu", 10);
  script.new_thread().wait(1).exec(convolution(8, 16), 8);
  const Profile profile(script.finish());
  for (const bool tree : {false, true}) {
    const Table table = reported(profile, {.tree = tree}).table;
    EXPECT_EQ(as_number(table.at(0, "onednn_ms")), std::nullopt);
    EXPECT_EQ(as_number(table.at(1, "onednn_ms")), 0);
  }
}

TEST(Report, RowsAddUpUnderEveryPairOfKeys) {
  const Profile profile(three_steps());
  for (const GroupKeyInfo& first : group_keys()) {
    for (const GroupKeyInfo& second : group_keys()) {
      if (first.key == GroupKey::Function || second.key == GroupKey::Function) continue;
      const Result result = reported(profile, {.keys = {first.key, second.key}, .top = 2});
      const auto sum = [&](const char* column) {
        double total = 0;
        for (size_t row = 0; row < result.table.rows.size(); ++row)
          total += as_number(result.table.at(row, column)).value_or(0);
        return total;
      };
      SCOPED_TRACE(fmt::format("{},{}", first.name, second.name));
      EXPECT_DOUBLE_EQ(sum("total_ms"), first.of_primitive || second.of_primitive ? 27 : 45);
      EXPECT_DOUBLE_EQ(sum("ratio"), 1);
      EXPECT_DOUBLE_EQ(sum("reorder_ms"), 9);
      EXPECT_DOUBLE_EQ(sum("cache_hits"), 2);
    }
  }
}

TEST(Report, Selections) {
  const Profile profile(three_steps());
  const auto total = [&](const char* steps, const char* time, const char* key) {
    ReportOptions options;
    options.selection.parse_steps(steps);
    if (time != nullptr) options.selection.parse_time(time);
    return as_number(reported(profile, options).total(key));
  };
  EXPECT_EQ(total("steady", nullptr, "total_ms"), 30);
  EXPECT_EQ(total("steady", nullptr, "cache_misses"), 0);
  EXPECT_EQ(total("steady", nullptr, "wall_ms"), 40);
  EXPECT_EQ(total("0:1", nullptr, "cache_misses"), 1);
  EXPECT_EQ(total("1:", nullptr, "steps"), 2);
  // The first convolution starts before 5 ms, so none of it counts; the second counts whole.
  EXPECT_EQ(total("all", "5:21", "total_ms"), 15);
  EXPECT_EQ(total("all", "0.005s:21ms", "exec_ms"), 9);
}

TEST(Report, APauseIsNotTimeOutsideOnednn) {
  Script script;
  script.exec(convolution(8, 8), 1)
      .wait(2)
      .begin(EventKind::Range, "(paused)")
      .wait(50)
      .end()
      .exec(convolution(8, 16), 1);
  const Result result = reported(Profile(script.finish()));
  EXPECT_EQ(result.total("outside_onednn_ms"), Value(2.0));
  EXPECT_THAT(to_text(result, {200}), HasSubstr("recording paused 50.0 ms"));
}

TEST(Report, RatesAreWorkOverTime) {
  const Result result = reported(Profile(three_steps()), {.keys = {GroupKey::Shape}});
  EXPECT_DOUBLE_EQ(std::get<double>(result.table.at(0, "gflop_per_s")), 2 * 16 * 8 * 64 * 9 / 6e6);
  EXPECT_DOUBLE_EQ(std::get<double>(result.table.at(1, "gb_per_s")), 2 * 512 * 4 / 2e6);
  EXPECT_EQ(result.table.at(1, "gflop_per_s"), Value());
}

TEST(Report, TreeSelfTimesAddUp) {
  const Result result = reported(Profile(three_steps()), {.tree = true});
  std::vector<std::string> rows;
  for (size_t i = 0; i < result.table.rows.size(); ++i) {
    rows.push_back(fmt::format("{} {} {}", json_value(result.table.at(i, "depth")),
                               std::get<std::string>(result.table.at(i, "event")),
                               json_value(result.table.at(i, "self_ms"))));
  }
  EXPECT_THAT(rows,
              ElementsAre("0 stem 0", "1 conv2d 0", "2 _convolution 3", "3 convolution 18",
                          "3 reorder 6", "3 create convolution 3", "0 relu 12", "0 reorder 3"));
}

TEST(Report, SortFilterAndTop) {
  const Profile profile(three_steps());
  EXPECT_EQ(reported(profile, {.sort = "ave:asc"}).table.at(1, "event"), Value("relu"));
  EXPECT_EQ(reported(profile, {.filter = "CONV|relu"}).total("total_ms"), Value(42.0));
  EXPECT_EQ(reported(profile, {.filter = "(outside"}).total("total_ms"), Value(3.0));
  EXPECT_THAT(csv_lines(reported(profile, {.top = 1})).back(),
              testing::StartsWith("(2 others),6,15,1,4,2.5,"));
}

TEST(Report, WhatALogCannotTellIsUnknown) {
  const Result result = reported(Profile(load_text(exec(convolution(8, 8)))));
  for (const char* key :
       {"create_calls", "create_ms", "cache_hits", "steps", "step_ms", "wall_ms"}) {
    EXPECT_EQ(result.total(key), Value()) << key;
  }
}

TEST(Report, TextFitsTheTerminal) {
  for (const size_t width : {60U, 80U, 100U}) {
    const std::string text = to_text(reported(Profile(three_steps())), {width});
    for (const std::string_view line : split(text, '\n'))
      EXPECT_LE(display_width(line), width) << line;
  }
}

}  // namespace
}  // namespace opscope::test
