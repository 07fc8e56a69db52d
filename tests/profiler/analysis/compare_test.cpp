#include "profiler/analysis/comparison/compare.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <random>

#include "profiler/analysis/comparison/ratio_test.hpp"
#include "profiler/present/comparison.hpp"
#include "profiler/table/writers.hpp"
#include "tests/support/traces.hpp"

namespace opscope::test {
namespace {

using comparison::test_ratio;
using testing::ElementsAre;
using testing::HasSubstr;

Trace repeated(int steps, const std::function<void(Script&)>& body) {
  Script script;
  for (int step = 0; step < steps; ++step) {
    body(script.begin(EventKind::Step, "step"));
    script.end();
  }
  return script.finish();
}

Result compared(Trace before, Trace after, const CompareOptions& options = {}) {
  const Profile first(std::move(before));
  const Profile second(std::move(after));
  return present::comparison_result(compare({&first}, {&second}, options));
}

std::vector<std::string> rows_of(const Result& result, std::initializer_list<const char*> columns) {
  std::vector<std::string> rows(result.table.rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    for (const char* column : columns)
      rows[i] += (rows[i].empty() ? "" : " ") + json_value(result.table.at(i, column));
    std::erase(rows[i], '"');
  }
  return rows;
}

TEST(Compare, RunsOfDifferentLengthCompareByStepAndDeltasAddUp) {
  const Result result =
      compared(repeated(3, [](Script& s) { s.op("a", 10).op("b", 4).op("gone", 1); }),
               repeated(9, [](Script& s) { s.op("a", 5).op("b", 3).op("b", 3).op("come", 0.5); }));
  EXPECT_THAT(
      rows_of(result,
              {"event", "before_calls", "after_calls", "delta_ms", "speedup", "verdict", "cause"}),
      ElementsAre("a 1 1 -5 2 untested null", "b 1 2 2 0.666666666666667 untested call count",
                  "gone 1 0 -1 null removed null", "come 0 1 0.5 null new null"));
  EXPECT_THAT(to_json(result), HasSubstr(R"("before_ms": 15, "after_ms": 11.5,)"));
  EXPECT_EQ(result.total("basis"), Value("step"));
}

TEST(Compare, WithoutStepsOnOneSideTotalsAreCompared) {
  const Result result =
      compared(repeated(3, [](Script& s) { s.op("a", 10); }), Script().op("a", 7).finish());
  EXPECT_THAT(rows_of(result, {"before_ms", "after_ms"}), ElementsAre("30 7"));
  EXPECT_EQ(result.total("basis"), Value("total"));
}

TEST(Compare, Causes) {
  const std::string conv = convolution(8, 8);
  const auto cause = [&](const std::function<void(Script&)>& changed) {
    const auto as_op = [](const std::function<void(Script&)>& body) {
      return repeated(3, [&](Script& s) { body(s.begin(EventKind::Op, "op")), s.end(); });
    };
    return rows_of(compared(as_op([&](Script& s) { s.exec(conv, 5); }), as_op(changed)), {"cause"})
        .at(0);
  };
  const auto with = [&](const std::string& from, const std::string& to) {
    return [text = std::string(conv).replace(conv.find(from), from.size(), to)](Script& s) {
      s.exec(text, 5);
    };
  };
  EXPECT_EQ(cause([&](Script& s) { s.exec(conv, 9); }), "null");
  EXPECT_EQ(cause(with("jit:avx2", "ref:any")), "implementation");
  EXPECT_EQ(cause(with("aBcd8b", "acdb")), "layout");
  EXPECT_EQ(cause(with("src:f32", "src:bf16")), "data type");
  EXPECT_EQ(cause(with(",,", ",attr-post-ops:eltwise_relu,")), "fusion");
  EXPECT_EQ(cause([](Script& s) { s.wait(5); }), "moved off oneDNN");
  EXPECT_EQ(cause([&](Script& s) { s.create(conv, CacheState::Miss, 1).exec(conv, 5); }),
            "cache misses");
  EXPECT_EQ(
      cause([&](Script& s) { s.exec(reorder("abcd", "ABcd8b8a", "8x8x3x3"), 1).exec(conv, 5); }),
      "weight reorders new");
}

TEST(Compare, NoiseHasNoCauseAndASlowdownIsNoSpeedUp) {
  const auto packing_for = [](double ms) {
    return repeated(3, [&](Script& s) {
      s.begin(EventKind::Op, "op").exec(reorder("abcd", "ABcd8b8a", "8x8x3x3"), ms);
      s.exec(convolution(8, 8), 4).end();
    });
  };
  const Result result = compared(packing_for(1), packing_for(4));
  EXPECT_THAT(rows_of(result, {"cause"}), ElementsAre("null"));
  EXPECT_THAT(to_text(result), HasSubstr("5.00 ms to 8.00 ms, 0.62x the speed"));
}

TEST(Compare, UnnamedLayersAlignByOrderAroundOneThatWent) {
  const auto network = [](const std::vector<std::pair<int, double>>& layers, const char* layout) {
    return repeated(3, [&](Script& s) {
      for (const auto& [channels, ms] : layers) s.exec(convolution(channels, 8, 8, layout), ms);
    });
  };
  const Result result =
      compared(network({{8, 1}, {16, 20}, {8, 300}, {24, 4000}}, "aBcd8b"),
               network({{16, 10}, {8, 100}, {24, 1000}}, "acdb"), {.keys = {GroupKey::Layer}});
  EXPECT_THAT(
      rows_of(result, {"before_ms", "after_ms", "verdict"}),
      ElementsAre("4000 1000 untested", "300 100 untested", "20 10 untested", "1 0 removed"));
}

TEST(Compare, LayersThatOnlyChangePlacesStayPaired) {
  const auto network = [](const std::vector<int>& layers) {
    return repeated(3, [&](Script& s) {
      for (const int channels : layers) s.exec(convolution(channels, 8), channels);
    });
  };
  EXPECT_THAT(
      rows_of(compared(network({8, 16, 24}), network({8, 24, 16}), {.keys = {GroupKey::Layer}}),
              {"speedup"}),
      ElementsAre("1", "1", "1"));
}

TEST(Compare, CreationsCountWhereRowsSumExecutions) {
  const auto creating = [](CacheState state, double ms) {
    return repeated(
        3, [&](Script& s) { s.create(convolution(8, 8), state, ms).exec(convolution(8, 8), 2); });
  };
  const Result result = compared(creating(CacheState::Hit, 1), creating(CacheState::Miss, 7));
  EXPECT_THAT(rows_of(result, {"event", "delta_ms", "cause"}),
              ElementsAre("(primitive creation) 6 cache misses", "convolution 0 cache misses"));
  EXPECT_EQ(result.total("after_ms"), Value(9.0));
  EXPECT_THAT(result.warnings, ElementsAre());
}

TEST(Compare, TimeWithoutARowIsPointedOut) {
  const auto waiting = [](double op_ms, double idle_ms) {
    return repeated(3, [&](Script& s) { s.op("a", op_ms).wait(idle_ms); });
  };
  EXPECT_THAT(compared(waiting(10, 1), waiting(11, 7)).warnings,
              ElementsAre(HasSubstr("lost 6.00 ms more than the rows")));
}

TEST(Compare, ABiasIsFusionOnlyInPlaceOfANormalization) {
  const std::string conv = convolution(8, 8);
  const std::string biased = std::string(conv).insert(conv.find("dst:"), "bia:f32::blocked:a::f0 ");
  const auto network = [](const std::string& descriptor, bool normalizes) {
    return repeated(3, [&](Script& s) {
      s.begin(EventKind::Op, "conv").exec(descriptor, 5).end();
      if (normalizes) s.op("aten::batch_norm", 1);
    });
  };
  const auto causes = [&](bool still_normalizes) {
    return rows_of(compared(network(conv, true), network(biased, still_normalizes)), {"cause"});
  };
  EXPECT_THAT(causes(false), ElementsAre("fusion", "fusion"));
  EXPECT_THAT(causes(true), ElementsAre("null", "null"));
}

TEST(Compare, StepsAreNotScaledAndThreadsAlignByOrder) {
  const auto run = [](int64_t tid) {
    Trace trace = repeated(3, [](Script& s) { s.op("a", 4); });
    trace.threads[0].tid = tid;
    return trace;
  };
  EXPECT_THAT(rows_of(compared(run(1), run(2), {.keys = {GroupKey::Step}}), {"after_ms"}),
              ElementsAre("4", "4", "4"));
  EXPECT_THAT(rows_of(compared(run(1), run(2), {.keys = {GroupKey::Thread}}), {"speedup"}),
              ElementsAre("1"));
}

TEST(Compare, ShapesAlignAcrossVersionsWhichAreStated) {
  const Result result = compared(
      load_text(
          "dnnl_verbose,info,oneDNN v2.1.0 (commit "
          "x)\ndnnl_verbose,exec,cpu,convolution,jit,forward_inference,src_f32::blocked:abcd:f0 "
          "dst_f32::blocked:abcd:f0,,,mb1_g2ic4oc4_ih3oh3kh1sh1dh0ph0_iw3ow3kw1sw1dw0pw0,4\n"),
      load_text(
          "onednn_verbose,info,oneDNN v3.7.1 (commit x)\n" +
          exec("cpu,convolution,jit,forward_inference,src:f32::blocked:abcd::f0 "
               "dst:f32::blocked:abcd::f0,,,g2mb1_ic4oc4_ih3oh3kh1sh1dh0ph0_iw3ow3kw1sw1dw0pw0",
               2)),
      {.keys = {GroupKey::Shape}});
  EXPECT_THAT(rows_of(result, {"speedup"}), ElementsAre("2"));
  EXPECT_THAT(to_text(result), HasSubstr("oneDNN 2.1.0 to 3.7.1"));
}

TEST(RatioTest, AgreesWithTablesOfStudentsT) {
  // Each side has a relative variance of the mean of 0.01 / 3; t(4 df, 0.995) is 4.604.
  const auto welch = test_ratio({18, 20, 22}, {9, 10, 11}, false, 1).value();
  EXPECT_NEAR(welch.high, 2 * std::exp(4.604 * std::sqrt(0.02 / 3)), 1e-3);
  EXPECT_NEAR(welch.low * welch.high, 4, 1e-9);
  EXPECT_NEAR(test_ratio({18, 20, 22}, {9, 10, 11}, false, 5).value().p_value, 5 * welch.p_value,
              1e-12);
  // The relative differences are -0.01, 0 and 0.01; t(2 df, 0.995) is 9.925.
  EXPECT_NEAR(test_ratio({178, 200, 222}, {90, 100, 110}, true, 1).value().high,
              2 * std::exp(9.925 * 0.01 / std::sqrt(3)), 1e-3);
  EXPECT_FALSE(test_ratio({2, 2, 2}, {1, 1, 1}, false, 1));
}

TEST(RatioTest, CallsNoiseAChangeOnceInAHundred) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, 0.15);
  for (const bool paired : {false, true}) {
    int changed = 0;
    for (int trial = 0; trial < 5000; ++trial) {
      std::vector<double> a(6), b(6);
      for (size_t i = 0; i < a.size(); ++i) a[i] = noise(random), b[i] = noise(random);
      changed += test_ratio(a, b, paired, 1).value().p_value < 0.01 ? 1 : 0;
    }
    EXPECT_THAT(changed, testing::AllOf(testing::Gt(20), testing::Lt(70)));
  }
}

}  // namespace
}  // namespace opscope::test
