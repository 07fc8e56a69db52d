#include "traces/file/trace_file.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "tests/support/traces.hpp"
#include "traces/support/error.hpp"

namespace opscope::test {
namespace {

using testing::HasSubstr;

Trace trace_from(const std::vector<uint16_t>& seeds) {
  Script script;
  for (const uint16_t seed : seeds) {
    if (seed % 31 == 0) script.new_thread();
    script.begin(EventKind::Op, "op" + std::to_string(seed % 5), "layer")
        .create(convolution(seed % 7, 8), static_cast<CacheState>(seed % 6), to_ms(seed))
        .exec(convolution(seed % 7, 8), to_ms(seed * 1000L), {{Buffer::kSource, seed * 64UL + 1}})
        .end();
  }
  return script.finish();
}

Trace sample() {
  std::vector<uint16_t> seeds;
  for (uint16_t i = 1; i < 40; ++i) seeds.push_back(i * 37);
  return trace_from(seeds);
}

bool is_prefix(const Trace& part, const Trace& whole) {
  for (uint32_t i = 0; i < part.events.size(); ++i) {
    const Event event = part.events[i];
    if (event != whole.events[i] ||
        part.buffer_sets[event.buffers] != whole.buffer_sets[event.buffers])
      return false;
    if (is_primitive(event.kind) ? part.descriptor(i).text != whole.descriptor(i).text
                                 : part.label(i) != whole.label(i))
      return false;
  }
  return true;
}

RC_GTEST_PROP(TraceFile, RoundTrips,
              (const std::vector<uint16_t>& seeds, const std::string& text)) {
  Trace trace = trace_from(seeds);
  trace.facts.command.set(text);
  trace.warnings = {text};
  if (!seeds.empty()) trace.descriptors[0].refusals = {{"impl", text}};
  const Trace read = load_text(encode_trace_file(trace));
  RC_ASSERT(read.events.size() == trace.events.size());
  RC_ASSERT(is_prefix(read, trace));
  RC_ASSERT(read.facts.texts() == trace.facts.texts());
  RC_ASSERT(read.warnings == trace.warnings);
  if (!seeds.empty()) RC_ASSERT(read.descriptors[0].refusals[0].reason == text);
}

TEST(TraceFile, ACutAtAnyByteOpensUpToTheCut) {
  const Trace whole = sample();
  const std::string file = encode_trace_file(whole);
  uint32_t most = 0;
  for (size_t size = 1; size < file.size(); ++size) {
    if (const std::string error = load_error(file.substr(0, size)); !error.empty()) {
      EXPECT_THAT(error, HasSubstr("cut short"));
      EXPECT_EQ(most, 0U);
      continue;
    }
    const Trace part = load_text(file.substr(0, size));
    ASSERT_TRUE(is_prefix(part, whole));
    ASSERT_THAT(part.warnings, testing::ElementsAre(HasSubstr("is cut short at byte")));
    ASSERT_GE(part.events.size(), most);
    most = part.events.size();
  }
  EXPECT_EQ(most, whole.events.size());
}

TEST(TraceFile, DamageNeverGivesWrongEvents) {
  const Trace whole = sample();
  const std::string file = encode_trace_file(whole);
  for (size_t at = 0; at < file.size(); ++at) {
    std::string damaged = file;
    damaged[at] = static_cast<char>(damaged[at] ^ 0x10);
    if (!load_error(damaged).empty()) continue;
    const Trace part = load_text(damaged);
    ASSERT_TRUE(is_prefix(part, whole)) << at;
    ASSERT_EQ(part.warnings.size(), 1U) << at;
  }
}

TEST(TraceFile, ANewerVersionIsRefusedClearly) {
  std::string file = encode_trace_file(sample());
  file[8] = 3;
  EXPECT_THAT(load_error(file),
              HasSubstr("format version 3, and this opscope reads up to version 2"));
}

}  // namespace
}  // namespace opscope::test
