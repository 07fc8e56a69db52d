#pragma once

// The events of Chrome's trace format, and their fields.

#include <simdjson.h>

#include <cmath>

#include "traces/support/text.hpp"

namespace opscope::chrome {

using simdjson::dom::element;

constexpr std::string_view kEventsKey = "\"traceEvents\"";
constexpr double kLongestUs = 1e14;

/// Cuts the list into its objects, so that one which is damaged or missing costs only itself.
class ObjectSplitter {
 public:
  explicit ObjectSplitter(std::string_view text) : text_(text) {
    if (const size_t key = text.find(kEventsKey); key != std::string_view::npos)
      at_ = key + kEventsKey.size();
  }

  std::optional<std::string_view> next() {
    start = text_.find_first_of("{]", at_);
    is_closed = start != std::string_view::npos && text_[start] == ']';
    if (start == std::string_view::npos || is_closed) return std::nullopt;
    int depth = 0;
    bool in_string = false;
    for (at_ = start; at_ < text_.size(); ++at_) {
      const char c = text_[at_];
      if (in_string && c == '\\') ++at_;
      in_string = in_string != (c == '"');
      depth += in_string ? 0 : c == '{' ? 1 : c == '}' ? -1 : 0;
      if (depth == 0) return text_.substr(start, ++at_ - start);
    }
    return std::nullopt;
  }

  size_t start = 0;
  bool is_closed = false;

 private:
  std::string_view text_;
  size_t at_ = 0;
};

inline std::string_view text_at(simdjson::simdjson_result<element> value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

inline std::optional<int64_t> id_at(simdjson::simdjson_result<element> value) {
  int64_t id = 0;
  if (value.get(id) == simdjson::SUCCESS) return id;
  // A round trip through a data frame makes 1 into 1.0.
  if (double number = 0; value.get(number) == simdjson::SUCCESS && std::abs(number) < kLongestUs)
    return static_cast<int64_t>(number);
  return parse_integer(text_at(value));
}

/// Some converters write numbers as text.
inline bool read_number(simdjson::simdjson_result<element> value, double& number) {
  if (value.get(number) == simdjson::SUCCESS) return true;
  const auto parsed = parse_number(text_at(value));
  number = parsed.value_or(0);
  return parsed.has_value();
}

}  // namespace opscope::chrome
