#pragma once

#include "traces/model/facts.hpp"

namespace opscope {

/// A result's account of where it came from, in words.
struct Environment {
  Environment() = default;
  explicit Environment(const Facts& run);

  NamedTexts facts, variables, notes;

  void set(std::string_view key, std::string_view text);
  /// Every fact, every variable as "env.NAME", and every note as "notes.KEY".
  NamedTexts flattened() const;
};

}  // namespace opscope
