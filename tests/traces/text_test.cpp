#include "traces/support/text.hpp"

#include <gtest/gtest.h>

#include "traces/support/input.hpp"

namespace opscope::test {
namespace {

using namespace std::string_literals;

/// As a slow pipe might.
class OneByteAtATime final : public ByteSource {
 public:
  explicit OneByteAtATime(std::string bytes) : bytes_(std::move(bytes)) {}
  size_t read(char* out, size_t /*capacity*/) override {
    return used_ < bytes_.size() ? bytes_.copy(out, 1, used_++) : 0;
  }

 private:
  std::string bytes_;
  size_t used_ = 0;
};

TEST(Text, EachByteThatIsNotUtf8IsReplaced) {
  EXPECT_EQ(valid_utf8("aé卷😀"), "aé卷😀");
  EXPECT_EQ(valid_utf8("\xE9t"), "\uFFFDt");
  EXPECT_EQ(valid_utf8("\xC0\xAF"), "\uFFFD\uFFFD");            // overlong
  EXPECT_EQ(valid_utf8("\xED\xA0\x80"), "\uFFFD\uFFFD\uFFFD");  // a surrogate
  EXPECT_EQ(valid_utf8("\xE5\x8D"), "\uFFFD\uFFFD");            // cut short
}

TEST(Text, WidthCountsATerminalsCells) {
  EXPECT_EQ(display_width("conv…"), 5U);
  EXPECT_EQ(display_width("卷积😀"), 6U);
  EXPECT_EQ(display_width("e\u0301"), 1U);
  EXPECT_EQ(shortened("卷积卷积卷积", 5), "卷…积");
}

TEST(Text, Utf16SurvivesAnyReadBoundaryAndHalfAPair) {
  std::string little;
  std::string big;
  for (const char16_t unit : u"\uFEFFa😀\uFEFF卷\xDC00z\xD800!"s) {
    const char low = static_cast<char>(unit);
    const char high = static_cast<char>(unit >> 8U);
    little += {low, high};
    big += {high, low};
  }
  for (const std::string& bytes : {little, big}) {
    const std::string expected = "a😀卷\uFFFDz\uFFFD!";
    EXPECT_EQ(Input::from_memory("text", bytes).read_all(), expected);
    // Past the bytes that are peeked at once, every read cuts a character.
    EXPECT_EQ(Input("text", std::make_unique<OneByteAtATime>(bytes + bytes)).read_all(),
              expected + expected);
  }
}

}  // namespace
}  // namespace opscope::test
