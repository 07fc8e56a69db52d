#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "traces/file/spool_layout.hpp"

namespace opscope::capture {

/// An op's tensors, in the form that the spool keeps. Those that do not fit are left out.
class InputList {
 public:
  using Sizes = std::span<const int64_t>;

  /// `strides` is empty if unknown.
  void add(DataType type, Sizes sizes, Sizes strides = {}) {
    put({type, true, !strides.empty(), false, static_cast<uint32_t>(sizes.size())}, sizes, strides);
  }
  void add_without_sizes(DataType type) { put({type, false, false, false, 0}, {}, {}); }
  void add_result(Sizes sizes) {
    put({DataType::Unknown, true, false, true, static_cast<uint32_t>(sizes.size())}, sizes, {});
  }

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), count_ * sizeof(int64_t)};
  }

 private:
  void put(const spool::InputHeader& header, Sizes sizes, Sizes strides) {
    static_assert(sizeof header == sizeof(int64_t));
    if (count_ + 1 + sizes.size() + strides.size() > words_.size()) return;
    std::memcpy(&words_[count_++], &header, sizeof header);
    for (const int64_t size : sizes) words_[count_++] = size;
    for (const int64_t stride : strides) words_[count_++] = stride;
  }

  std::array<int64_t, 256> words_;
  size_t count_ = 0;
};

}  // namespace opscope::capture
