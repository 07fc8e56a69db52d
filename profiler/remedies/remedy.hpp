#pragma once

// What can be changed in each framework. Each has a file with its remedies.

#include <span>

#include "traces/model/change.hpp"
#include "traces/model/facts.hpp"

namespace opscope::remedies {

/// What a person is told to do.
struct Instructions {
  std::string text;
  std::vector<std::string> code;  ///< lines to paste
  std::string remark;             ///< follows the code
};

/// The change that is wanted, and the run that it is wanted in.
struct Situation {
  const Change& change;
  const Facts& facts;
};

/// A remedy with its parameter. It is all that a file of remedies holds of it.
struct Choice {
  std::string id;
  int64_t amount = 0;  ///< as a Change's
  bool operator==(const Choice&) const = default;
};

struct Remedy {
  std::string_view id;
  Change::Kind makes;
  Instructions (*instructions)(const Situation&);
  /// Null if it applies to every program of its framework.
  bool (*applies)(const Situation&) = nullptr;
};

/// One framework's remedies. The first that makes a change and applies is the one to use.
struct Catalogue {
  Framework framework;
  std::string_view name;
  std::span<const Remedy> remedies;
};

/// The fix for a finding in one framework.
struct Fix {
  std::string_view framework;              ///< empty where the trace leaves no doubt about it
  std::vector<Instructions> instructions;  ///< alternatives
  /// Every remedy that applies, with those behind the instructions first.
  std::vector<Choice> remedies;
};

/// For the framework that was recorded. A bare log does not name one, so it gets a fix for each
/// that has its own.
std::vector<Fix> fixes_for(std::span<const Change> changes, const Facts& facts);

/// How to make a remedy part of the program, whose main layers are of this kind.
Instructions permanent_fix(const Choice& choice, LayerKind layer, const Facts& facts);

}  // namespace opscope::remedies
