#pragma once

// The recorder lives inside someone else's process, so it uses libc alone and never the heap.

#include <cerrno>
#include <cstdint>
#include <ctime>
#include <string_view>

#define OPSCOPE_EXPORT extern "C" __attribute__((visibility("default")))

/// Defines a function of libc under another name, because libc's headers declare the real one, some
/// as inline wrappers.
#define OPSCOPE_LIBC_HOOK(declaration, symbol) \
  OPSCOPE_EXPORT declaration __asm__(symbol);  \
  declaration

namespace opscope::capture {

inline int64_t now_ns(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

class ErrnoKeeper {
 public:
  ErrnoKeeper() = default;
  ErrnoKeeper(const ErrnoKeeper&) = delete;
  ErrnoKeeper& operator=(const ErrnoKeeper&) = delete;
  ~ErrnoKeeper() { errno = saved_; }

 private:
  int saved_ = errno;
};

// string_view::substr can throw, which would need the C++ runtime.
inline std::string_view head(std::string_view text, size_t count) {
  return {text.data(), count < text.size() ? count : text.size()};
}
inline std::string_view rest(std::string_view text, size_t skipped) {
  text.remove_prefix(skipped < text.size() ? skipped : text.size());
  return text;
}
/// At most `count` bytes, and no part of a UTF-8 character.
inline std::string_view whole_characters(std::string_view text, size_t count) {
  while (count > 0 && count < text.size() && (text[count] & 0xC0) == 0x80) --count;
  return head(text, count);
}
inline std::string_view take_field(std::string_view& text, std::string_view separators = ",") {
  const std::string_view field = head(text, text.find_first_of(separators));
  text = rest(text, field.size() + 1);
  return field;
}

/// The environment as the program has it, without the answers that our getenv gives oneDNN.
char* real_getenv(const char* name);

}  // namespace opscope::capture
