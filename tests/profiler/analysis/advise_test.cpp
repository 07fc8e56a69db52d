// Each rule on a trace that has its fault and on one that does not, with savings worked by hand.

#include "profiler/analysis/advice/advise.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <set>

#include "profiler/analysis/cache/cache_model.hpp"
#include "profiler/analysis/layouts/layout_report.hpp"
#include "profiler/present/advice.hpp"
#include "profiler/present/run_summary.hpp"
#include "profiler/table/writers.hpp"
#include "tests/support/traces.hpp"

namespace opscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using Body = std::function<void(Script&, int step)>;
using Facts = NamedTexts;

Result advised(const Profile& profile) { return present::advice_result(profile, advise(profile)); }

constexpr double kUnknown = -1;

Trace steps_of(const Body& body, const Facts& facts = {}) {
  Script script;
  for (int step = 0; step < 5; ++step) {
    script.begin(EventKind::Step, "step");
    body(script, step);
    script.end();
  }
  Trace trace = script.finish();
  for (const auto& [key, value] : facts) {
    key.starts_with("env.") ? trace.facts.variables[key.substr(4)].set(value)
                            : trace.facts.add(key, value);
  }
  return trace;
}

std::map<std::string, double> savings(const Body& body, const Facts& facts = {}) {
  const Table table = advised(Profile(steps_of(body, facts))).table;
  std::map<std::string, double> found;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    found[std::get<std::string>(table.at(row, "id"))] =
        as_number(table.at(row, "saving_ms_per_step")).value_or(kUnknown);
  }
  return found;
}

std::string first(const char* column, const Body& body, const Facts& facts = {}) {
  return std::get<std::string>(advised(Profile(steps_of(body, facts))).table.at(0, column));
}

auto only(const char* id, double ms) {
  return ElementsAre(Pair(id, testing::DoubleNear(ms, 1e-9)));
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

const std::string kConv = convolution(8, 8);
const std::string kPack = reorder("abcd", "ABcd8b8a", "8x8x3x3");
const std::string kExit = reorder("aBcd8b", "abcd", "1x8x8x8");
const std::string kEntry = reorder("abcd", "aBcd8b", "1x8x8x8");
const std::string kRelu =
    "cpu,eltwise,jit:avx2,forward_inference,data:f32::blocked:aBcd8b::f0,,alg:eltwise_relu,1x8x8x8";

TEST(Advise, AShareIsOfTheMeanStep) {
  // Of the four steady steps one takes 10 + 40 ms and three take 10, so the mean is 20.
  const Profile profile(steps_of([](Script& s, int step) { s.op("a", step == 3 ? 50 : 10); }));
  EXPECT_EQ(present::share_of_step(profile, 10), "50.0% of it");
}

TEST(Advise, PyTorch1IsNotToldToDoWhatItDoes) {
  const Facts old{{"framework", "PyTorch 1.13"}};
  const auto followed_by = [](const char* op) -> Body {
    return [op](Script& s, int) { s.begin(EventKind::Op, "conv").exec(kConv, 8).end().op(op, 2); };
  };
  EXPECT_THAT(first("fix", followed_by("aten::batch_norm"), old),
              HasSubstr("optimize_for_inference"));
  EXPECT_THAT(first("fix", followed_by("aten::relu_"), old), HasSubstr("move to PyTorch 2"));
}

TEST(CacheModel, MissesOfWhatWasJustHitAreNoMatterOfCapacity) {
  const Profile profile(
      load_text(create(kConv) + create(kConv, "hit") + create(kConv) + exec(kConv)));
  EXPECT_EQ(CacheModel(profile).predict(1024).misses, 2);
}

TEST(Layouts, APartOfAStepAddsNothingToTheAvoidableTime) {
  const Profile profile(steps_of([](Script& s, int) { s.exec(kPack, 2).exec(kConv, 8); }));
  const Conversions conversions(profile.trace, profile.nesting, profile.steps);
  for (const char* range : {"10:20", "10:25", "15:45"}) {
    LayoutOptions options;
    options.selection.parse_time(range);
    EXPECT_EQ(or_unknown(layout_report(profile, conversions, options).all.avoidable_ms_per_step),
              Value(2.0));
  }
}

TEST(Advise, WeightsReordered) {
  const Body every_call = [](Script& s, int) { s.exec(kPack, 2).exec(kConv, 8); };
  EXPECT_THAT(savings(every_call), only("weights-reordered", 2));
  EXPECT_THAT(
      savings([](Script& s, int step) { (step == 0 ? s.exec(kPack, 50) : s).exec(kConv, 8); }),
      IsEmpty());
  EXPECT_THAT(first("fix", every_call),
              testing::AllOf(HasSubstr("pack-convolution-weights"), HasSubstr("stateless_call"),
                             HasSubstr("weights_desc")));
  EXPECT_THAT(first("fix", every_call, {{"framework", "TensorFlow"}}),
              testing::Not(HasSubstr("torch")));
}

TEST(Advise, WeightsThatTrainingUpdatesAreNotConstant) {
  const std::string gradient = replaced(kConv, "forward_inference", "backward_weights");
  EXPECT_THAT(savings([&](Script& s, int) { s.exec(kPack, 2).exec(kConv, 8).exec(gradient, 8); }),
              IsEmpty());
}

TEST(Advise, WeightsMispacked) {
  const std::string repack = reorder("Acdb8a", "ABcd8b8a", "8x8x3x3");
  EXPECT_THAT(savings([&](Script& s, int) { s.exec(repack, 3).exec(kConv, 8); }),
              only("weights-mispacked", 3));
  EXPECT_THAT(
      savings([&](Script& s, int step) { (step == 0 ? s.exec(repack, 3) : s).exec(kConv, 8); }),
      IsEmpty());
}

TEST(Advise, RoundTripsLessTheFirstAndLast) {
  const auto layers = [](int count) {
    return [=](Script& s, int) {
      for (int i = 0; i < count; ++i) s.exec(kEntry, 1).exec(kConv, 8).exec(kExit, 2);
    };
  };
  EXPECT_THAT(savings(layers(3)), only("layout-round-trips", 2 * (1 + 2)));
  EXPECT_THAT(savings(layers(1)), IsEmpty());
}

Body round_trip_then(const std::string& last) {
  return [=](Script& s, int) {
    for (int i = 0; i < 2; ++i) s.exec(kEntry, 1).exec(kConv, 8).exec(kExit, 1);
    s.exec(last, 10);
  };
}

TEST(Advise, RoundTripsPromiseNoMoreThanLayoutsCallsAvoidable) {
  const std::string pooling =
      "cpu,pooling,simple_nchw:any,forward_inference,src:f32::blocked:abcd::f0 "
      "dst:f32::blocked:abcd::f0,,alg:pooling_max,mb1ic8_ih8oh8kh3sh1dh0ph1_iw8ow8kw3sw1dw0pw1";
  EXPECT_THAT(savings(round_trip_then(pooling)), only("layout-round-trips", 2));
  EXPECT_THAT(first("evidence", round_trip_then(pooling)), HasSubstr("may gain more"));
  EXPECT_THAT(savings([](Script& s, int) {
                s.create(kPack, CacheState::Hit, 0.1).exec(kPack, 2).exec(kConv, 8);
              }),
              only("weights-reordered", 2));
}

TEST(Advise, ARangeHoldsTheKernelsThatAnotherLayoutMayHelp) {
  const Table table = advised(Profile(steps_of(round_trip_then(
                                  "cpu,batch_normalization,ncsp_bnorm:any,forward_training,src:f32:"
                                  ":blocked:abcd::f0,,flags:,mb1ic8ih8iw8"))))
                          .table;
  EXPECT_EQ(table.at(0, "saving_is_bound"), Value(false));
  EXPECT_EQ(table.at(0, "saving_low_ms_per_step"), Value(0.0));
  EXPECT_EQ(table.at(0, "saving_high_ms_per_step"), Value(2.0 + 10));
}

TEST(Advise, ARangeGoesFromTheReordersToAllButTheirOpsArithmetic) {
  const Profile profile(steps_of([](Script& s, int) {
    s.begin(EventKind::Op, "Conv").wait(1).exec(kPack, 2).exec(kConv, 7).end();
  }));
  EXPECT_EQ(present::saving_text(profile, advise(profile).findings.at(0)),
            "saves 2.00 ms to 3.00 ms a step (20.0% to 30.0% of it)");
}

TEST(Advise, VaryingTextsArePaddedInLengthAndNotInBatch) {
  Trace trace = steps_of(
      [](Script& s, int step) {
        const std::string product = fmt::format(
            "cpu,inner_product,brgemm:avx2,forward_inference,src:f32::blocked:ab::f0 "
            "wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,,,mb{}ic8oc8",
            16 * (20 + step));
        s.create(product, CacheState::Miss, 2).exec(product, 8);
      },
      {{"framework", "PyTorch 2.16"}});
  trace.activity.calls = {{.rows = 16, .length = 20}, {.rows = 16, .length = 21}};
  EXPECT_THAT(std::get<std::string>(advised(Profile(trace)).table.at(0, "fix")),
              HasSubstr("pad_to_multiple_of"));
}

TEST(Advise, AnOpThatBreaksTheLayoutIsNamed) {
  const Body broken = [](Script& s, int) {
    s.begin(EventKind::Op, "Conv").exec(kConv, 8).end();
    s.begin(EventKind::Op, "Swish").exec(kExit, 2).wait(1).end();
    s.begin(EventKind::Op, "Conv").exec(kEntry, 1).exec(kConv, 8).end();
  };
  EXPECT_THAT(savings(broken), only("op-breaks-layout", 3));
  EXPECT_EQ(first("where", broken), "Swish");
  EXPECT_THAT(savings([](Script& s, int) { s.exec(kConv, 8).exec(kConv, 8).exec(kExit, 2); }),
              IsEmpty());
}

TEST(Advise, TypeRoundTrips) {
  const std::string same = reorder("aBcd8b", "aBcd8b", "1x8x8x8");
  const std::string down = replaced(same, "dst:f32", "dst:s8");
  const std::string up = replaced(same, "src:f32", "src:s8");
  const std::string int8 = replaced(kConv, "f32", "s8");
  EXPECT_THAT(savings([&](Script& s, int) {
                s.exec(kConv, 8).exec(down, 1).exec(int8, 4).exec(up, 2).exec(kConv, 8);
              }),
              only("type-round-trips", 3));
  EXPECT_THAT(savings([&](Script& s, int) { s.exec(down, 1).exec(int8, 4).exec(up, 2); }),
              IsEmpty());
}

TEST(Advise, SlowReorder) {
  const auto exit_taking = [](double ms) {
    return [=](Script& s, int) { s.exec(kEntry, 1).exec(kConv, 8).exec(kExit, ms); };
  };
  EXPECT_THAT(savings(exit_taking(20)), only("slow-reorder", 19));
  EXPECT_THAT(savings(exit_taking(5)), IsEmpty());
}

TEST(Advise, NewShapes) {
  const Body varying = [](Script& s, int step) {
    s.create(convolution(8, 8, 8 + step), CacheState::Miss, 2).exec(convolution(8, 8, 8 + step), 8);
  };
  EXPECT_THAT(savings(varying), only("new-shapes", 2));
  EXPECT_THAT(first("evidence", varying), HasSubstr("what varies: width."));
  EXPECT_THAT(savings([](Script& s, int step) {
                (step == 0 ? s.create(kConv, CacheState::Miss, 2) : s).exec(kConv, 8);
              }),
              IsEmpty());
}

TEST(Advise, EvictionsAndRepeatedCreation) {
  const auto creating = [](CacheState later, double ms) {
    return [=](Script& s, int step) {
      s.create(kConv, step == 0 ? CacheState::Miss : later, ms).exec(kConv, 8);
    };
  };
  EXPECT_THAT(savings(creating(CacheState::Miss, 2)), only("cache-evictions", 2));
  EXPECT_THAT(savings(creating(CacheState::Hit, 1)), only("repeated-creation", 1));
  EXPECT_THAT(savings(creating(CacheState::Hit, 0.01)), IsEmpty());
}

TEST(Advise, ReferenceKernelWithOnednnsReason) {
  const std::string slow = replaced(kConv, "jit:avx2", "ref:any");
  Trace trace = steps_of([&](Script& s, int) { s.exec(slow, 30); });
  trace.descriptors[0].refusals = {{"jit:avx512", "unsupported isa"},
                                   {"jit:avx2", "unsupported post-ops"}};
  const Table table = advised(Profile(std::move(trace))).table;
  EXPECT_EQ(table.at(0, "id"), Value("reference-kernel"));
  EXPECT_THAT(std::get<std::string>(table.at(0, "evidence")),
              HasSubstr("because of: unsupported post-ops. The saving is an upper bound."));
  EXPECT_THAT(savings([&](Script& s, int) { s.exec(slow, 0.07).exec(kConv, 8); }), IsEmpty());
}

TEST(Advise, EmulatedPrecisionTakesAnEventBeforeOtherRulesDo) {
  const std::string bf16 = replaced(kConv, "f32", "bf16");
  const Body slow = [&](Script& s, int) { s.exec(replaced(bf16, "jit:avx2", "ref:any"), 9); };
  EXPECT_THAT(savings(slow, {{"isa", "Intel AVX2"}}), only("emulated-precision", 6));
  EXPECT_THAT(savings([&](Script& s, int) { s.exec(bf16, 9); },
                      {{"isa", "Intel AVX-512 with Intel DL Boost and bfloat16 support"}}),
              IsEmpty());
}

TEST(Advise, ChannelPadding) {
  EXPECT_THAT(savings([](Script& s, int) { s.exec(convolution(8, 9), 16); }),
              only("channel-padding", 7));
  EXPECT_THAT(savings([](Script& s, int) { s.exec(convolution(8, 9, 8, "acdb"), 16); }), IsEmpty());
}

TEST(Advise, ThreadCount) {
  const Body body = [](Script& s, int) { s.exec(kConv, 8); };
  EXPECT_THAT(savings(body, {{"threads", "64"}, {"cpus", "64"}, {"cpu_quota", "4"}}),
              only("thread-count", kUnknown));
  EXPECT_THAT(first("fix", body, {{"threads", "64"}, {"cpus", "4"}, {"command", "app"}}),
              HasSubstr("OMP_NUM_THREADS=4"));
  EXPECT_THAT(savings(body, {{"threads", "4"}, {"cpus", "4"}}), IsEmpty());
}

TEST(Advise, OnlyOpenMpIsToldOfItsVariable) {
  const auto fix = [](const char* runtime) {
    return first("fix", [](Script& s, int) { s.exec(kConv, 8); },
                 {{"threads", "64"}, {"cpus", "4"}, {"command", "app"}, {"runtime", runtime}});
  };
  EXPECT_THAT(fix("TBB"), HasSubstr("max_allowed_parallelism is 4"));
  EXPECT_THAT(fix("threadpool"), HasSubstr("pool's size to 4"));
}

TEST(Advise, TheDefaultCapacityIsNeverAdvised) {
  const Body body = [](Script& s, int) {
    for (const int channels : {8, 16})
      s.create(convolution(channels, 8), CacheState::Miss, 2).exec(convolution(channels, 8), 8);
  };
  EXPECT_THAT(first("fix", body), testing::Not(HasSubstr("=1024")));
  EXPECT_THAT(first("evidence", body), HasSubstr("what the log does not show"));
}

TEST(Advise, TimeOutsideOnednnHasItsOwnCause) {
  const Facts torch{{"framework", "PyTorch 2.10"}, {"command", "app"}};
  const auto beside = [](const char* op, double op_ms, double idle_ms) -> Body {
    return [=](Script& s, int) {
      s.begin(EventKind::Op, "aten::conv2d").exec(kConv, 8).end().op(op, op_ms).wait(idle_ms);
    };
  };
  EXPECT_THAT(first("fix", beside("quantized::linear", 30, 0), torch), HasSubstr("engine"));
  EXPECT_THAT(first("evidence", beside("aten::sort", 1, 30), torch), HasSubstr("no op runs"));
  EXPECT_THAT(first("evidence", beside("aten::sort", 30, 0), torch), HasSubstr("does not know"));
  EXPECT_THAT(first("fix", beside("aten::sort", 30, 0), torch), testing::Not(HasSubstr("enabled")));
  EXPECT_THAT(first(
                  "fix", [](Script& s, int) { s.op("aten::conv2d", 9); }, torch),
              HasSubstr("mkldnn.enabled"));
}

TEST(Advise, MarkdownKeepsTheLinesOfAFix) {
  const Profile profile(steps_of([](Script& s, int) { s.exec(kPack, 2).exec(kConv, 8); }));
  EXPECT_THAT(to_markdown(advised(profile)),
              HasSubstr("\n\n      import opscope\n      opscope.apply(remedies="));
}

TEST(Advise, OutsideOnednnNamesTheOps) {
  const auto sorting_for = [](double ms) {
    return
        [=](Script& s, int) { s.begin(EventKind::Op, "Conv").exec(kConv, 8).end().op("Sort", ms); };
  };
  EXPECT_THAT(savings(sorting_for(9)), only("outside-onednn", kUnknown));
  EXPECT_EQ(first("where", sorting_for(9)), "Sort");
  EXPECT_THAT(savings(sorting_for(7)), IsEmpty());
}

TEST(Advise, MissedFusion) {
  EXPECT_THAT(savings([](Script& s, int) { s.exec(kConv, 8).exec(kRelu, 1); }),
              only("missed-fusion", 1));
  EXPECT_THAT(savings([](Script& s, int) {
                s.begin(EventKind::Op, "aten::conv2d")
                    .exec(kConv, 8)
                    .end()
                    .op("aten::batch_norm", 2)
                    .op("aten::relu_", 1);
              }),
              only("missed-fusion", 3));
  EXPECT_THAT(savings([](Script& s, int) {
                s.begin(EventKind::Op, "aten::conv2d")
                    .exec(kConv, 8)
                    .end()
                    .op("aten::flip", 2)
                    .op("aten::relu_", 1);
              }),
              IsEmpty());
}

TEST(Advise, WithoutStepsSavingsAreTotals) {
  const Table table =
      advised(Profile(load_text(exec(replaced(kConv, "jit:avx2", "ref:any"), 30)))).table;
  EXPECT_EQ(table.at(0, "saving_ms_per_step"), Value());
  EXPECT_EQ(table.at(0, "saving_ms"), Value(30.0));
}

TEST(CacheModel, PredictsLeastRecentlyUsedByHand) {
  std::string log;
  std::set<int> seen;
  for (const int key : {1, 2, 3, 1, 1, 3, 4, 2}) {
    const bool is_new = seen.insert(key).second;
    log += create(convolution(8 * key, 8), is_new ? "miss" : "hit", is_new ? 10 : 1);
  }
  const Profile profile(load_text(log));
  const CacheModel model(profile);
  std::vector<int64_t> misses;
  for (int capacity = 0; capacity <= 4; ++capacity)
    misses.push_back(model.predict(capacity).misses);
  EXPECT_THAT(misses, ElementsAre(8, 7, 6, 5, 4));
  EXPECT_EQ(model.predict(2).create_ms, 6 * 10 + 2 * 1);
  EXPECT_EQ(model.sufficient_capacity(), 4);
}

}  // namespace
}  // namespace opscope::test
