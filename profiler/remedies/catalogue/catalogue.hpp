#pragma once

#include "profiler/remedies/catalogue/remedy.hpp"

namespace opscope::remedies {

/// Where several make the same change for the same audience, the first is the one to advise.
const std::vector<Remedy>& all_remedies();
/// Null unless opscope can apply a remedy of that id.
const Action* find_action(std::string_view id);
std::vector<std::string> applicable_ids();

/// How the framework that ran most of a program takes a remedy; null if not by a setting of its
/// own.
const OwnSetting* own_setting(std::string_view id, const Facts& facts);
/// The same for every framework that has one, by the name of its Python module.
std::map<std::string_view, std::string_view> own_setting_lines(std::string_view id);
/// Whether a remedy can be turned on and off in that program, which has imported these modules.
bool can_switch(std::string_view id, const Facts& facts,
                const std::map<std::string, std::string>& modules);
/// Whether only `opscope.apply` does all that the remedy did in that program.
bool needs_python(std::string_view id, const Facts& facts);

/// The fix for a finding in one framework.
struct Fix {
  std::string_view framework;              ///< empty where the trace leaves no doubt about it
  std::vector<Instructions> instructions;  ///< alternatives
  /// Every remedy that applies, with those behind the instructions first.
  Choices remedies;
};

/// For the framework that was recorded. A bare log does not name one, so it gets a fix for each
/// that has its own.
std::vector<Fix> fixes_for(std::span<const Change> changes, const Facts& facts);

/// How to have a remedy's action without `opscope apply`, printed from the record that applies it.
Instructions instructions_for(const Choice& choice, const Facts& facts);

/// Where a library is installed; empty if it is not.
std::string installed_library(std::string_view name);

}  // namespace opscope::remedies
