#include "profiler/analysis/advice/saving_range.hpp"

#include <algorithm>

namespace opscope::advice {
namespace {

/// The fastest steady step, as a share of the mean.
double quickest_pace(const Profile& profile) {
  const double mean_ms = profile.steps.mean_steady_ms();
  double pace = 1;
  for (const Step& step : profile.steps.all()) {
    if (step.steady && !step.open_ended && mean_ms > 0)
      pace = std::min(pace, (profile.trace.has_clock ? step.wall_ms() : step.busy_ms) / mean_ms);
  }
  return pace;
}

/// The events as they were recorded, with all but the arithmetic of the ops that they lie in.
double time_around(const Analysis& analysis, const std::vector<uint32_t>& events) {
  const Trace& trace = analysis.trace;
  const Nesting& nesting = analysis.profile.nesting;
  std::vector<bool> is_counted(trace.events.size());
  double ms = 0;
  for (const uint32_t event : events) {
    const uint32_t unit = nesting.op(event) != kNone ? nesting.op(event) : event;
    if (!is_counted[unit]) ms += trace.events.duration_ms[unit];
    is_counted[unit] = is_counted[event] = true;
  }
  for (uint32_t event = 0; nesting.has_ops() && event < trace.events.size(); ++event) {
    const uint32_t op = nesting.op(event);
    if (op != kNone && is_counted[op] && !is_counted[event] &&
        trace.events.kind[event] == EventKind::Execution && !trace.descriptor(event).is_reorder)
      ms -= trace.events.duration_ms[event];
  }
  return ms;
}

}  // namespace

Finding::Range saving_range(const Analysis& analysis, const Finding& finding) {
  const double saving_ms = *finding.saving_ms;
  if (finding.basis == Finding::Basis::UpperBound) return {0, saving_ms};
  Finding::Range range =
      finding.range ? *finding.range
                    : Finding::Range{finding.basis == Finding::Basis::Gross ? 0 : saving_ms,
                                     std::max(saving_ms, time_around(analysis, finding.events)) +
                                         finding.beside_ms};
  range.low_ms *= quickest_pace(analysis.profile);
  range.high_ms = std::min(range.high_ms, std::max(analysis.whole_ms(), saving_ms));
  return range;
}

}  // namespace opscope::advice
