#pragma once

#include <cstring>
#include <vector>

#include "traces/support/input.hpp"

namespace opscope {

struct Line {
  std::string_view text;  ///< without its line break
  uint64_t number = 0;    ///< from 1
  bool terminated = true;
};

/// Reads lines in bounded memory. One that outgrows the buffer, as a progress bar does, comes in
/// pieces, which end at a carriage return where there is one.
class LineReader {
 public:
  static constexpr size_t kLongestLine = size_t{1} << 18U;

  explicit LineReader(Input& input) : input_(&input) {}

  /// The text stays valid until the next call.
  bool next(Line& line) {
    const void* newline = std::memchr(rest_.data(), '\n', rest_.size());
    if (newline == nullptr) return refill_and_next(line);
    take(line, static_cast<size_t>(static_cast<const char*>(newline) - rest_.data()));
    ++number_;
    return true;
  }

 private:
  void take(Line& line, size_t length) {
    line = {rest_.substr(0, length), number_, true};
    if (line.text.ends_with('\r')) line.text.remove_suffix(1);
    rest_.remove_prefix(length + 1);
  }
  bool refill_and_next(Line& line);

  Input* input_;
  std::vector<char> buffer_ = std::vector<char>(kLongestLine);
  std::string_view rest_ = "";  // memchr must not get a null pointer
  uint64_t number_ = 1;
};

}  // namespace opscope
