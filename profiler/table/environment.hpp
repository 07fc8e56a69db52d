#pragma once

#include "traces/model/facts.hpp"

namespace opscope {

/// A result's account of where it came from, in words.
struct Environment {
  Environment() = default;
  explicit Environment(const Facts& run);

  /// A note also stands among these, unless a fact has its key.
  NamedTexts facts;
  NamedTexts variables, notes;

  void set(std::string_view key, std::string_view text);
  /// Every fact, and every variable as "env.NAME".
  NamedTexts flattened() const;
};

}  // namespace opscope
