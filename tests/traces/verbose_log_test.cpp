#include <gmock/gmock.h>

#include "tests/support/traces.hpp"
#include "traces/model/nesting.hpp"

namespace opscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(VerboseLog, EveryDialectGivesTheSameReorder) {
  for (
      const std::string line :
      {"mkldnn_verbose,exec,reorder,jit:uni,undef,in:f32_nchw out:f32_nChw8c,num:1,2x16x7x7,0.5",
       "mkldnn_verbose,exec,cpu,reorder,jit:uni,undef,src_f32::blocked:abcd:f0 "
       "dst_f32::blocked:aBcd8b:f0,num:1,2x16x7x7,0.5",
       "dnnl_verbose,exec,cpu,reorder,jit:uni,undef,src_f32::blocked:abcd:f0 "
       "dst_f32::blocked:aBcd8b:f0,,,2x16x7x7,0.5",
       "dnnl_verbose,1607393146348,667969,exec,cpu,reorder,jit:uni,undef,src_f32::blocked:abcd:f0 "
       "dst_f32::blocked:aBcd8b:f0,,,2x16x7x7,0,5",
       "onednn_verbose,primitive,exec,cpu,reorder,jit:uni,undef,src_f32::blocked:abcd::f0 "
       "dst_f32::blocked:aBcd8b::f0,,,2x16x7x7,5e-01",
       "[1,0]<stdout>:onednn_verbose,v1,1693533460193.346924,primitive,exec,cpu,reorder,jit:uni,"
       "undef,src:f32::blocked:abcd::f0 dst:f32::blocked:aBcd8b::f0,,,2x16x7x7,0.5\r",
       R"({"log":"onednn_verbose,v1,primitive,exec,cpu,reorder,jit:uni,undef,src:f32::blocked:abcd::f0 dst:f32::blocked:aBcd8b::f0,,,2x16x7x7,0.5\n","stream":"stdout"})",
       "\x1b[1monednn_verbose\x1b[0m,exec,cpu,reorder,jit:uni,undef,src_f32::blocked:abcd:f0 "
       "dst_f32::blocked:aBcd8b:f0,,,2x16x7x7,0.5",
       "[PROF:I][0.1] zendnn_primitive_execute,cpu,reorder,jit:uni,undef,src_f32::blocked:abcd:f0 "
       "dst_f32::blocked:aBcd8b:f0,,,2x16x7x7,0.5,ms"}) {
    SCOPED_TRACE(line);
    // Twice, because a repeat takes the fast path.
    const std::string whole = line + "\n";
    const Trace trace = load_text(whole + whole);
    EXPECT_THAT(trace.events.duration_ms, ElementsAre(0.5, 0.5));
    EXPECT_THAT(trace.warnings, ElementsAre());
    ASSERT_EQ(trace.descriptors.size(), 1U);
    const Descriptor& reorder = trace.descriptors[0];
    EXPECT_TRUE(reorder.is_reorder);
    EXPECT_EQ(reorder.impl.text, "jit:uni");
    EXPECT_EQ(reorder.source()->type.text, "f32");
    EXPECT_THAT(reorder.destination()->dims, ElementsAre(2, 16, 7, 7));
    EXPECT_THAT(reorder.destination()->tag, testing::AnyOf("aBcd8b", "nChw8c"));
  }
}

TEST(VerboseLog, TimesAndStampsAreReadToTheLastDigit) {
  const std::string record = reorder("ab", "ba", "2x2");
  const std::vector<std::string> times{
      "0.1", "0.000976562", "123456.789", "7", "0.30000000000000004", "1.5e-05", "2."};
  std::string log;
  for (const std::string& time : times)
    log += fmt::format("onednn_verbose,v1,17981{}.{},primitive,exec,{},{}\n",
                       log.empty() ? "09999999" : "10000009", log.empty() ? "999999" : "000908",
                       record, time);
  const Trace trace = load_text(log);
  ASSERT_EQ(trace.events.size(), times.size());
  for (uint32_t i = 0; i < times.size(); ++i)
    EXPECT_EQ(trace.events.duration_ms[i], std::stod(times[i]));
  EXPECT_EQ(trace.events.start_ns[1], 9'000'909);
}

TEST(VerboseLog, AShapeIsNeverTakenForATime) {
  const std::string record = "onednn_verbose,exec," + reorder("a", "a", "16");
  const Trace trace = load_text(record + ",2\n" + record + "\n" + record + ",2,5\n" + record +
                                ",1.2...\n" + record + ",-1\n");
  EXPECT_THAT(trace.events.duration_ms, ElementsAre(2, 2.5));
  EXPECT_THAT(trace.warnings,
              ElementsAre(HasSubstr("log: skipped 3 bad records; the first at line 2")));
}

TEST(VerboseLog, DecimalCommasInSettings) {
  const Trace trace = load_text(
      "dnnl_verbose,exec,cpu,eltwise,jit,forward_inference,data_f32::blocked:a:f0,,alg:eltwise_"
      "relu alpha:0,1 beta:0,16,0,25\n");
  EXPECT_EQ(trace.descriptors[0].auxiliary.text, "alg:eltwise_relu alpha:0.1 beta:0");
  EXPECT_EQ(trace.descriptors[0].shape, "16");
  EXPECT_THAT(trace.events.duration_ms, ElementsAre(0.25));
}

TEST(VerboseLog, GemmRecordsOf27HaveAFieldLessAndARoundedStamp) {
  const Trace trace =
      load_text("onednn_verbose,1680000000000.500000,exec," + reorder("a", "a", "4") +
                ",2\nonednn_verbose,1.68e+12,exec,cpu,gemm_api,,undef,src_f32::blocked:ab:f0,,2x3:"
                "3x4:2x4,7\n");
  EXPECT_TRUE(trace.has_clock);
  EXPECT_THAT(trace.events.start_ns, ElementsAre(0, 2'000'000));
  EXPECT_EQ(trace.descriptor(1).flops(), 48);
}

TEST(VerboseLog, RecordsInsideOthersAreNotCounted) {
  const std::string conv = convolution(8, 8);
  const Trace trace =
      load_text("onednn_verbose,v1,primitive,create_nested:cache_miss," + conv + ",9\n" +
                "onednn_verbose,v1,primitive,create:kernel_cache_hit," + conv + ",1\n" +
                "onednn_verbose,v1,primitive,exec:external,Kernel,9\n" + exec(conv, 2) +
                "onednn_verbose,v1,graph,exec,cpu,1,conv,a;b,,,fpm:strict,k,dnnl_backend,3\n");
  EXPECT_THAT(trace.events.duration_ms, ElementsAre(3, 1, 2));
  EXPECT_EQ(trace.events.kind[0], EventKind::Range);
  EXPECT_EQ(trace.events.cache[1], CacheState::KernelHit);
  EXPECT_THAT(trace.warnings, ElementsAre(HasSubstr("1 graph partition execution took 3.000 ms")));
}

TEST(VerboseLog, RefusalsGoToTheMatchingCreation) {
  const std::string conv = convolution(8, 8);
  const Trace trace =
      load_text("onednn_verbose,v1,primitive,create:dispatch,convolution," + conv +
                ",bad src, or dst,src/a.cpp:1\n" + create(reorder("a", "a", "4")) + create(conv));
  EXPECT_THAT(trace.descriptor(0).refusals, ElementsAre());
  EXPECT_THAT(trace.descriptor(1).refusals, ElementsAre(Refusal{"jit:avx2", "bad src, or dst"}));
}

TEST(VerboseLog, RefusalsOfAnotherPassOrKindAreNotTaken) {
  const std::string forward = convolution(8, 8);
  const std::string backward =
      std::string(forward).replace(forward.find("forward_inference"), 17, "backward_data");
  const std::string dispatch = "onednn_verbose,v1,primitive,create:dispatch,";
  const Trace trace =
      load_text(dispatch + "convolution," + forward + ",bad src,src/a.cpp:1\n" + dispatch +
                "deconvolution,bad type,src/a.cpp:1\n" + create(backward));
  EXPECT_THAT(trace.descriptor(0).refusals, ElementsAre());
}

TEST(VerboseLog, CreationsAloneLeaveExecutionsUnknown) {
  const Trace trace = load_text(create(convolution(8, 8)));
  EXPECT_FALSE(trace.has_compute || trace.has_reorders);
  EXPECT_THAT(trace.warnings, ElementsAre(HasSubstr("no exec lines")));
}

TEST(VerboseLog, GluedAndUnterminatedRecordsAreCountedWithADoubt) {
  std::string line = exec(convolution(8, 8), 1.5);
  line.pop_back();
  const Trace trace = load_text(line + line + "\n" + line);
  EXPECT_THAT(trace.events.duration_ms, ElementsAre(1.5, 1.5, 1.5));
  EXPECT_THAT(trace.warnings, ElementsAre(HasSubstr("2 records with no line break")));
}

TEST(VerboseLog, ARecordAfterAHugeProgressBarIsRead) {
  std::string bar;
  while (bar.size() < 1'000'000) bar += "\r 10%, 3it/s";
  EXPECT_THAT(load_text(bar + exec(convolution(8, 8), 3)).events.duration_ms, ElementsAre(3));
}

TEST(VerboseLog, PartialTimestampsGiveNoClock) {
  const Trace trace = load_text("onednn_verbose,1680000000000.5,exec," + convolution(8, 8) +
                                ",2\n" + exec(convolution(8, 8)));
  EXPECT_FALSE(trace.has_clock);
  EXPECT_THAT(trace.events.start_ns, ElementsAre(0, 2'000'000));
}

TEST(VerboseLog, AnOpenVinoNodeIsAnOpAroundItsPrimitives) {
  const Trace trace = load_text(
      exec(reorder("a", "a", "4"), 50) + exec(convolution(8, 8), 1) +
      "ov_cpu_verbose,exec,cpu,a:b,c:Convolution:Common,jit,src:0:x:,post_ops:'',1.5ms\n");
  const Nesting nesting(trace);
  EXPECT_EQ(trace.label(1), (Label{"Convolution", "a:b,c"}));
  EXPECT_EQ(nesting.op(0), kNone);
  EXPECT_EQ(nesting.op(2), 1U);
}

TEST(VerboseLog, AFileWithoutRecordsSaysWhy) {
  EXPECT_THAT(load_error(""), HasSubstr("log: no usable record: it is empty"));
  EXPECT_THAT(load_error("set dnnl_verbose=1\n"), HasSubstr("it is not an opscope trace"));
  EXPECT_THAT(load_error("onednn_verbose,info,cpu,isa:AVX2\n"), HasSubstr("only 1 header line"));
  EXPECT_THAT(load_error("\nonednn_verbose,exec,cpu,reorder\n"),
              HasSubstr("line 2: the record is cut short"));
  EXPECT_THAT(load_error("PK\3\4"), HasSubstr("unzip -p"));
}

}  // namespace
}  // namespace opscope::test
