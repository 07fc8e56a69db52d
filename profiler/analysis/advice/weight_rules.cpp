#include <fmt/core.h>

#include "layouts/names.hpp"
#include "profiler/analysis/advice/rules.hpp"

namespace opscope::advice {
namespace {

std::optional<Finding> repacking(Analysis& analysis, Cause cause, Change::Kind change,
                                 std::string_view explanation) {
  const Conversion* costliest = nullptr;
  const auto& durations = analysis.trace.events.duration_ms;
  const Claim claim = analysis.take_conversions(
      [&](const Conversion& c) { return c.cause == cause; },
      [&](const Conversion& c) {
        if (costliest == nullptr || durations[c.event] > durations[costliest->event])
          costliest = &c;
      });
  if (costliest == nullptr) return std::nullopt;
  const auto [from, to] = shown_names(analysis.trace, *costliest);
  return Finding{.saving_ms = claim.saving_ms,
                 .where = analysis.where(claim),
                 .evidence = fmt::format("{}, such as {} to {}. {}",
                                         analysis.how_many(claim.events, "weight reorder"), from,
                                         to, explanation),
                 .changes = {analysis.change_for(change, claim)},
                 .rows = ConversionRows{cause},
                 .replayed = Finding::Replayed::AsPacking};
}

}  // namespace

std::optional<Finding> weights_reordered(Analysis& analysis) {
  return repacking(analysis, Cause::Repacked, Change::Kind::PackWeightsOnce,
                   "Nothing in the trace trains these weights, so one packed copy would do.");
}

std::optional<Finding> weights_mispacked(Analysis& analysis) {
  return repacking(
      analysis, Cause::Mispacked, Change::Kind::PackWeightsForTheRightKernel,
      "They were packed ahead of time, but for a different kernel than the one that runs.");
}

}  // namespace opscope::advice
