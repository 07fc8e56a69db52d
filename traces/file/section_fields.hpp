#pragma once

// The numbers and texts of one section of a trace file, each checked as it is read.

#include <algorithm>
#include <span>

#include "traces/model/descriptor.hpp"
#include "traces/support/error.hpp"

namespace opscope::trace_file {

constexpr uint64_t kLatestNs = uint64_t{1} << 61U;

/// Reading stops here, and what came before stands.
struct Damage : Error {
  using Error::Error;
};

class Fields {
 public:
  explicit Fields(std::string_view bytes) : bytes_(bytes) {}
  size_t left() const { return bytes_.size(); }

  [[gnu::always_inline]] uint64_t number() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !bytes_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(bytes_.front());
      bytes_.remove_prefix(1);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    throw Damage("is damaged (a number runs past its section)");
  }

  [[gnu::always_inline]] uint64_t below(uint64_t limit) {
    const uint64_t value = number();
    if (value >= limit) throw Damage("is damaged (a value is out of range)");
    return value;
  }

  /// The next `count` numbers, if each is one byte and below the limit, as those of most columns
  /// are.
  std::optional<std::span<const uint8_t>> small_numbers(size_t count, uint64_t limit) {
    if (count > left()) return std::nullopt;
    const std::span bytes(reinterpret_cast<const uint8_t*>(bytes_.data()), count);
    uint8_t largest = 0;
    for (const uint8_t byte : bytes) largest = std::max(largest, byte);
    if (largest >= std::min<uint64_t>(limit, 0x80)) return std::nullopt;
    bytes_.remove_prefix(count);
    return bytes;
  }

  std::string_view text() {
    const uint64_t size = number();
    if (size > left()) throw Damage("is damaged (a text runs past its section)");
    const std::string_view text = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
    return text;
  }

  int64_t count() { return static_cast<int64_t>(below(kLatestNs)); }

  int64_t signed_number() {
    const uint64_t folded = below(2 * kLatestNs);
    return static_cast<int64_t>(folded >> 1U ^ -(folded & 1U));
  }

  int64_t between(int64_t least, int64_t end) {
    const int64_t value = signed_number();
    if (value < least || value >= end) throw Damage("is damaged (a value is out of range)");
    return value;
  }

  Dims dims() {
    Dims sizes(below(left() + 1));
    for (int64_t& size : sizes) size = signed_number();
    return sizes;
  }

  std::optional<int64_t> optional_id() {
    const auto id = static_cast<int64_t>(below(INT64_MAX));
    return id == 0 ? std::nullopt : std::optional(id - 1);
  }

 private:
  std::string_view bytes_;
};

}  // namespace opscope::trace_file
