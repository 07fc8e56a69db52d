#pragma once

#include "profiler/analysis/advice/analysis.hpp"

namespace opscope::advice {

/// Looks for one fault. It takes the events that it would save, so that no other rule counts them.
using Rule = std::optional<Finding>(Analysis&);

#define OPSCOPE_RULE(id, rule) Rule rule;
#include "profiler/analysis/advice/rules.def"
#undef OPSCOPE_RULE

constexpr auto kUpperBound = Finding::Basis::UpperBound;

}  // namespace opscope::advice
