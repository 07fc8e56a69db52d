#pragma once

// Takes the spool's records out of their bytes, which a killed program may have cut short.

#include <algorithm>
#include <cstring>
#include <string_view>

#include <unordered_map>
#include "traces/file/spool_layout.hpp"
#include "traces/model/op_inputs.hpp"

namespace opscope::spool {

template <typename Record>
Record as(std::string_view bytes) {
  Record record{};
  std::memcpy(&record, bytes.data(), std::min(sizeof record, bytes.size()));
  return record;
}

template <typename Record>
std::string_view trailer(std::string_view bytes) {
  return bytes.substr(std::min(sizeof(Record), bytes.size()));
}

template <size_t Size>
std::string_view until_nul(const std::array<char, Size>& text) {
  return {text.data(), strnlen(text.data(), Size)};
}

using Texts = std::unordered_map<uint64_t, std::string>;

inline void read_text(std::string_view bytes, Texts& texts) {
  const auto record = as<TextRecord>(bytes);
  texts.try_emplace(record.id, trailer<TextRecord>(bytes).substr(0, record.header.count));
}

inline OpInputs parse_inputs(std::string_view words) {
  const auto take_sizes = [&](size_t count) {
    Dims sizes(std::min(count, words.size() / sizeof(int64_t)));
    for (int64_t& size : sizes) size = as<int64_t>(words), words.remove_prefix(sizeof size);
    return sizes;
  };
  OpInputs inputs;
  while (words.size() >= sizeof(InputHeader)) {
    const auto header = as<InputHeader>(words);
    words.remove_prefix(sizeof header);
    const OpInput input{std::min(header.type, DataType::Float4), header.has_sizes,
                        take_sizes(header.rank), take_sizes(header.has_strides ? header.rank : 0)};
    header.is_result ? void(inputs.result = input.dims) : inputs.tensors.push_back(input);
  }
  return inputs;
}

}  // namespace opscope::spool
