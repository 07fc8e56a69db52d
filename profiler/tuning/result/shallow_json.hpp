#pragma once

#include <string_view>

#include "traces/support/error.hpp"

namespace opscope::tuning {

/// Refuses deep nesting, on which copying a value would exhaust the stack.
template <typename Json>
Json parse_shallow(std::string_view text) {
  static constexpr int kDeepest = 16;
  return Json::parse(text, [](int depth, auto /*event*/, auto& /*value*/) {
    if (depth > kDeepest) throw Error("its JSON is nested more than {} deep", kDeepest);
    return true;
  });
}

}  // namespace opscope::tuning
