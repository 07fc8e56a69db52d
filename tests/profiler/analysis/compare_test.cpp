#include "profiler/analysis/comparison/compare.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <random>

#include "profiler/analysis/common/blocks.hpp"
#include "profiler/analysis/comparison/ratio_test.hpp"
#include "profiler/present/comparison.hpp"
#include "profiler/present/layout_picture.hpp"
#include "profiler/table/display.hpp"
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

TEST(Compare, WorkThatMovesOutOfOpsIsNoSpeedUp) {
  const auto waiting = [](double op_ms, double python_ms) {
    return repeated(3, [&](Script& s) { s.op("a", op_ms).wait(python_ms); });
  };
  const Result result = compared(waiting(10, 2), waiting(2, 22));
  EXPECT_THAT(rows_of(result, {"event", "before_ms", "after_ms", "after_calls"}),
              ElementsAre("(outside ops) 2 22 null", "a 10 2 1"));
  EXPECT_EQ(result.total("speedup"), Value(0.5));
  EXPECT_EQ(result.total("ops_speedup"), Value(5.0));
  EXPECT_THAT(to_text(result), HasSubstr("12.0 ms to 24.0 ms, 0.50x the speed"));
  EXPECT_EQ(compared(waiting(10, 2), waiting(2, 22), {.filter = "^a"}).total("speedup"),
            Value(5.0));
}

/// Two blocks of a convolution and a normalization. `folded_into` names the layer that is charged.
Trace two_blocks(const std::string& op, bool repacks, const std::string& folded_into = "") {
  return repeated(3, [&](Script& s) {
    for (const auto& [block, channels] : {std::pair<std::string, int>("a.0.", 8), {"a.1.", 16}}) {
      s.begin(EventKind::Op, op, block + (folded_into.empty() ? "conv" : folded_into));
      if (repacks) s.exec(reorder("abcd", "ABcd8b8a", std::to_string(channels) + "x8x3x3"), 2);
      s.exec(convolution(8, channels), repacks ? 5 : 4).end();
      if (folded_into.empty())
        s.begin(EventKind::Op, "aten::batch_norm", block + "bn").wait(1).end();
    }
  });
}

TEST(Compare, AnOpThatReplacesAnotherSharesItsRowAndTheChangeIsDivided) {
  const Result result = compared(two_blocks("aten::conv2d", true),
                                 two_blocks("mkldnn::_convolution_pointwise", false));
  EXPECT_THAT(
      rows_of(result, {"event", "delta_ms", "compute_delta_ms", "conversions_delta_ms",
                       "creation_delta_ms", "replaced_by"}),
      ElementsAre(
          "aten::conv2d, now a packed convolution -6 -2 -4 0 mkldnn::_convolution_pointwise",
          "aten::batch_norm 0 0 0 0 null"));
}

TEST(Compare, OpsOfAnotherClassOrInAnotherLayerAreNotPaired) {
  const auto with = [](const char* op, const char* layer) {
    return repeated(3, [&](Script& s) { s.begin(EventKind::Op, op, layer).wait(1).end(); });
  };
  const auto rows = [&](const char* op, const char* layer) {
    return rows_of(compared(with("aten::linear", "head"), with(op, layer)), {"event"});
  };
  EXPECT_THAT(rows("aten::mm", "head"), ElementsAre("aten::linear, now aten::mm"));
  EXPECT_THAT(rows("quantized::linear_dynamic", "head"),
              ElementsAre("aten::linear, now quantized::linear_dynamic"));
  EXPECT_THAT(rows("aten::mm", "tail"), ElementsAre("aten::linear", "aten::mm"));
  EXPECT_THAT(rows("aten::relu", "head"), ElementsAre("aten::linear", "aten::relu"));
}

TEST(Compare, FusedLayersAreChargedTogetherWhicheverHoldsTheKernel) {
  for (const char* charged : {"bn", "conv"}) {
    const auto rows = [&](size_t depth) {
      return rows_of(
          compared(two_blocks("aten::conv2d", false), two_blocks("aten::conv2d", false, charged),
                   {.keys = {GroupKey::Layer}, .depth = depth}),
          {"event", "before_ms", "after_ms"});
    };
    EXPECT_THAT(rows(0), ElementsAre("a.0.conv + a.0.bn 5 4", "a.1.conv + a.1.bn 5 4"));
    EXPECT_THAT(rows(2), ElementsAre("a.0 5 4", "a.1 5 4"));
    EXPECT_THAT(rows(1), ElementsAre("a 10 8"));
  }
}

TEST(Compare, EitherSideCanNameTheBlocks) {
  const auto network = [](const char* layer) {
    return repeated(3, [&](Script& s) {
      s.begin(EventKind::Op, "conv", layer).exec(convolution(8, 8), 1).end();
    });
  };
  const CompareOptions blocks{.keys = {GroupKey::Layer}, .depth = 1};
  EXPECT_THAT(rows_of(compared(network(""), network("a.b"), blocks), {"event"}), ElementsAre("a"));
  EXPECT_THAT(rows_of(compared(network("a.b"), network(""), blocks), {"event"}), ElementsAre("a"));
}

TEST(Compare, BlocksOfOneNameMatchThoughTheirOpsDoNot) {
  const auto network = [](const char* op, const char* layer, double ms) {
    return repeated(3, [&](Script& s) { s.begin(EventKind::Op, op, layer).wait(ms).end(); });
  };
  EXPECT_THAT(rows_of(compared(network("aten::conv2d", "layer1.0.conv", 4),
                               network("Convolution", "/layer1/layer1.0/Conv", 2),
                               {.keys = {GroupKey::Layer}, .depth = 1}),
                      {"event", "before_ms", "after_ms"}),
              ElementsAre("layer1 4 2"));
}

TEST(Compare, BlocksOfOnnxPathsEndAtSlashes) {
  EXPECT_EQ(block_of("/layer4/layer4.0/conv1/Conv", 1), "/layer4");
  EXPECT_EQ(block_of("/layer4/layer4.0/conv1/Conv", 2), "/layer4/layer4.0");
  EXPECT_EQ(block_of("fc", 3), "fc");
}

TEST(Compare, ThePictureOfLayoutsAlignsLayersByName) {
  const Profile before(two_blocks("aten::conv2d", true)),
      after(two_blocks("aten::conv2d", false, "conv"));
  const Advice none;
  const auto pictured = [&](const Profile& run) {
    return present::PicturedRun{&run, layout_flow(run, {run.trace, run.nesting, run.steps}), &none};
  };
  const present::LayoutPicture picture =
      present::layout_picture({pictured(before), pictured(after)});
  std::vector<std::string> columns;
  for (const auto& [block, cells] : picture.columns) {
    columns.emplace_back();
    for (const auto& cell : cells)
      columns.back() += cell ? cell->name + std::string(cell->marks.size(), '!') + ";" : "-;";
  }
  EXPECT_THAT(columns,
              ElementsAre("a.0.conv!;a.0.conv;", "a.0.bn;-;", "a.1.conv!;a.1.conv;", "a.1.bn;-;"));
  EXPECT_EQ(picture.longest_ms, 2);
  EXPECT_THAT(picture.reasons.at(0).text, HasSubstr("again for each call. It can be avoided."));
  EXPECT_FALSE(picture.columns[0].cells[0].value().is_inferred);
  EXPECT_TRUE(picture.columns[1].cells[0].value().is_inferred);
}

TEST(Compare, AChangeThatRoundsToNothingHasNoSign) {
  EXPECT_EQ(display_cell(-0.0001, Unit::Change, 3), "0");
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

TEST(Compare, AKernelsLayoutIsNotCarriedPastACopyInItsOp) {
  const auto next_layout = [](const char* last_inner_op) {
    Script script;
    script.begin(EventKind::Op, "aten::conv2d").exec(convolution(8, 8, 8, "acdb"), 1);
    script.op(last_inner_op, 1).end().op("aten::relu", 1);
    const Profile run(script.finish());
    return layout_flow(run, {run.trace, run.nesting, run.steps}).links.back().family;
  };
  EXPECT_EQ(next_layout("aten::as_strided"), LayoutFamily::ChannelsLast);
  EXPECT_EQ(next_layout("aten::copy_"), LayoutFamily::Unknown);
}

}  // namespace
}  // namespace opscope::test
