#include "profiler/analysis/comparison/step_mismatch.hpp"

#include <algorithm>

#include "traces/steps/signatures.hpp"

namespace opscope::comparison {
namespace {

/// Between steps of one size and steps that hold two of those.
constexpr double kOtherUnitFactor = 1.5;

using CallsByName = std::map<std::string_view, double>;

/// The network's own arithmetic in a mean steady step, by op name and by primitive kind.
CallsByName arithmetic_per_step(const Profile& run) {
  const Trace& trace = run.trace;
  const Signatures signatures(trace);
  CallsByName calls;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (!run.steps.is_steady(event) || signatures.significance(event) != Significance::Structural)
      continue;
    if (trace.events.kind[event] == EventKind::Execution) {
      ++calls[trace.descriptor(event).kind.text];
    } else if (run.nesting.is_unit(event)) {
      ++calls[trace.label(event).name];
    }
  }
  for (auto& [name, count] : calls) count /= run.steps.steady_count();
  return calls;
}

/// Fusion changes how often some ops run, and another unit of work changes how often all do.
double typical_call_ratio(const CallsByName& first, const CallsByName& second) {
  std::vector<double> ratios;
  for (const auto& [name, count] : first) {
    if (const auto other = second.find(name); other != second.end())
      ratios.push_back(other->second / count);
  }
  if (ratios.empty()) return 1;
  // Of two middle values the one nearer to 1 counts, whichever run comes first.
  std::ranges::sort(ratios);
  return std::clamp(1.0, ratios[(ratios.size() - 1) / 2], ratios[ratios.size() / 2]);
}

}  // namespace

std::optional<StepMismatch> find_step_mismatch(const std::vector<const Profile*>& runs) {
  const Steps& first = runs.front()->steps;
  const CallsByName first_calls = arithmetic_per_step(*runs.front());
  for (size_t i = 1; i < runs.size(); ++i) {
    const Steps& second = runs[i]->steps;
    const double ratio = typical_call_ratio(first_calls, arithmetic_per_step(*runs[i]));
    const double factor = std::max(ratio, 1 / ratio);
    if (factor < kOtherUnitFactor) continue;
    // As many steps, found the same way, are those of a model that has grown or shrunk.
    const Steps& larger = ratio > 1 ? second : first;
    const Steps& smaller = ratio > 1 ? first : second;
    if (first.source() != second.source() || smaller.count() >= kOtherUnitFactor * larger.count())
      return StepMismatch{first.count(), second.count(), factor};
  }
  return std::nullopt;
}

}  // namespace opscope::comparison
