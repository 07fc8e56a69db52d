#pragma once

#include "profiler/analysis/advice/analysis.hpp"

namespace opscope::advice {

/// Looks for one fault. It takes the events that it would save, so that no other rule counts them.
using Rule = std::optional<Finding>(Analysis&);

#define OPSCOPE_RULE(id, rule) Rule rule;
#include "profiler/analysis/advice/rules.def"
#undef OPSCOPE_RULE

constexpr auto kUpperBound = Finding::Basis::UpperBound;
constexpr auto kGross = Finding::Basis::Gross;

/// For a rule that knows only a range. Its middle ranks the finding.
inline Finding saving_between(double low_ms, double high_ms, Finding finding) {
  finding.range = {std::clamp(low_ms, 0.0, std::max(high_ms, 0.0)), std::max(high_ms, 0.0)};
  finding.saving_ms = (finding.range->low_ms + finding.range->high_ms) / 2;
  return finding;
}

}  // namespace opscope::advice
