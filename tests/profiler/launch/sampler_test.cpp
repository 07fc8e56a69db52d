#include "profiler/launch/sampler.hpp"

#include <gmock/gmock.h>
#include <sys/utsname.h>

#include <filesystem>
#include <fstream>

#include "profiler/launch/process_files.hpp"
#include "profiler/launch/recording.hpp"
#include "traces/support/control_groups.hpp"

namespace opscope {
namespace {

/// A made-up /sys/fs/cgroup.
class ControlGroups : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = folder_.path() + "/" + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }
  std::optional<int64_t> throttled_ns(const std::string& membership) const {
    const auto quota = find_cpu_quota(membership, root());
    return quota ? launch::read_throttled_ns(quota->statistics_file) : std::nullopt;
  }
  const std::string& root() const { return folder_.path(); }

 private:
  launch::SpoolFolder folder_;
};

TEST_F(ControlGroups, TheTightestQuotaAboveAProcessCounts) {
  write("pod/cpu.max", "50000 100000\n");
  write("pod/cpu.stat", "nr_throttled 3\nthrottled_usec 1500\n");
  write("pod/app/cpu.max", "200000 100000\n");
  write("pod/app/cpu.stat", "throttled_usec 0\n");
  write("free/cpu.max", "max 100000\n");
  write("free/cpu.stat", "throttled_usec 0\n");
  EXPECT_EQ(throttled_ns("0::/pod/app\n"), 1'500'000);
  EXPECT_EQ(throttled_ns("0::/free\n"), std::nullopt);
  EXPECT_EQ(find_cpu_quota("0::/pod/app\n", root()).value().cpus, 0.5);
}

TEST_F(ControlGroups, TheTightestMemoryLimitAboveAProcessCounts) {
  write("job/memory.max", "3000\n");
  write("job/step/memory.max", "max\n");
  write("memory/old/memory.limit_in_bytes", "2000\n");
  EXPECT_EQ(find_memory_limit("0::/job/step\n", root()), 3000);
  EXPECT_EQ(find_memory_limit("4:memory:/old\n", root()), 2000);
  EXPECT_EQ(find_memory_limit("0::/other\n", root()), std::nullopt);
}

TEST_F(ControlGroups, AContainerHasItsVersion1GroupAtTheMountPoint) {
  write("cpu/cpu.cfs_quota_us", "50000\n");
  write("cpu/cpu.cfs_period_us", "100000\n");
  write("cpu/cpu.stat", "nr_periods 9\nthrottled_time 1234\n");
  EXPECT_EQ(throttled_ns("3:cpuset:/x\n2:cpu,cpuacct:/docker/f00\n0::/\n"), 1234);
  EXPECT_EQ(throttled_ns("3:cpuset:/x\n"), std::nullopt);
}

TEST(Sampler, ThinningKeepsTheEndsOfEachProcess) {
  std::vector<spool::SampleRecord> samples;
  for (int64_t time = 0; time < 9; ++time) samples.push_back({.pid = time % 2, .time_ns = time});
  std::vector<int64_t> times;
  for (const auto& sample : launch::thinned(samples)) times.push_back(sample.time_ns);
  EXPECT_THAT(times, testing::ElementsAre(0, 1, 4, 5, 7, 8));
}

TEST(Sampler, AgreesWithTheProgramsOwnCounts) {
  const launch::SpoolFolder scratch;
  const std::string programs =
      std::filesystem::canonical("/proc/self/exe").parent_path() / "programs";
  launch::RecordOptions options;
  options.program = {
      {programs + "/load_scenarios", programs + "/scenarios_onednn.so", "touch", "25000"},
      {{"RANK", "none"}, {"PMI_RANK", "3"}},
      false,
      scratch.path() + "/said"};
  options.output = scratch.path() + "/t.opscope";
  const Trace trace = launch::record(options).trace;
  double faults = 0;
  std::ifstream(options.program.output_file) >> faults;
  ASSERT_GT(faults, 25000);
  ASSERT_FALSE(trace.samples.empty());
  const Sample& last = trace.samples.back();
  EXPECT_NEAR(static_cast<double>(last.page_faults), faults, 0.02 * faults);
  EXPECT_GT(last.resident_bytes, 0);
  // The program sleeps for 0.2 s after its first event.
  EXPECT_THAT(last.time_ns, testing::AllOf(testing::Gt(200'000'000), testing::Lt(60'000'000'000)));
  utsname system{};
  uname(&system);
  EXPECT_EQ(trace.processes.at(last.process).rank, 3);
  EXPECT_EQ(trace.processes.at(last.process).host, system.nodename);
}

}  // namespace
}  // namespace opscope
