#include "profiler/analysis/report/resources.hpp"

#include <gmock/gmock.h>

#include "tests/support/traces.hpp"

namespace opscope {
namespace {

TEST(Resources, FaultsAreARateAndAPeakBetweenPointsShows) {
  Trace trace = test::Script().op("conv", 50).finish();
  const int64_t resident_mb[]{10, 90, 20, 30, 30};
  for (int64_t i = 0; i < 5; ++i)
    trace.samples.push_back({0, i * 10'000'000, i * i * 100, resident_mb[i] << 20});
  const MemoryHistory history = memory_histories(trace, {}, 3).at(0);
  EXPECT_THAT(history.time_ms, testing::ElementsAre(0, 20, 40));
  EXPECT_THAT(history.resident_mb, testing::ElementsAre(10, 90, 30));
  EXPECT_THAT(history.faults_per_s, testing::ElementsAre(testing::IsNan(), 20'000, 60'000));
}

TEST(Resources, AConvolutionsPlaceUnderTheRoof) {
  const Profile profile(test::Script().exec(test::convolution(8, 16), 2).finish());
  const Roofline::Point point = roofline(profile, {}).points.at(0);
  // 3x3 over 8x8 places, from 8 channels to 16.
  const double flops = 2.0 * 9 * 64 * 8 * 16, bytes = 4.0 * (8 * 64 + 9 * 8 * 16 + 16 * 64);
  EXPECT_DOUBLE_EQ(point.gflop_per_s, flops / 2e6);
  EXPECT_DOUBLE_EQ(point.flops_per_byte, flops / bytes);
  EXPECT_FALSE(point.peak_share);
}

}  // namespace
}  // namespace opscope
