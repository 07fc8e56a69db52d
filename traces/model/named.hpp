#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

namespace opscope {

/// A word of oneDNN's, parsed. Code looks at the value, and people are shown the text, which also
/// survives for a word that we do not know. The enum's first value stands for such a word.
template <typename Enum>
struct Named {
  using Spelling = std::pair<std::string_view, Enum>;

  Named() = default;
  Named(std::string_view word, std::span<const Spelling> spellings) : text(word) {
    const auto found = std::ranges::find(spellings, word, &Spelling::first);
    if (found != spellings.end()) value = found->second;
  }

  bool operator==(Enum other) const { return value == other; }
  bool operator==(const Named& other) const { return text == other.text; }
  template <typename... Others>
  bool is_any_of(Others... others) const {
    return ((value == others) || ...);
  }

  Enum value{};
  std::string text;
};

}  // namespace opscope
