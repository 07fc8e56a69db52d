#include "profiler/analysis/advice/advise.hpp"

#include <algorithm>

#include "profiler/analysis/advice/rules.hpp"
#include "profiler/analysis/advice/saving_range.hpp"
#include "profiler/analysis/advice/table_findings.hpp"

namespace opscope {
namespace {

constexpr std::pair<std::string_view, advice::Rule*> kRules[]{
#define OPSCOPE_RULE(id, rule) {id, advice::rule},
#include "profiler/analysis/advice/rules.def"
#undef OPSCOPE_RULE
};

/// Less than this share of the time is within any run's noise.
constexpr double kWorthMentioning = 0.005;

/// That of the ops in which most of the events' time lies.
Framework framework_behind(const Profile& profile, const std::vector<uint32_t>& events) {
  std::array<double, kFrameworkNames.size()> ms{};
  for (const uint32_t event : events) {
    if (const uint32_t op = profile.nesting.op(event); op != kNone)
      ms.at(static_cast<size_t>(profile.trace.label(op).framework)) +=
          profile.trace.events.duration_ms[event];
  }
  return framework_numbered(static_cast<uint64_t>(std::ranges::max_element(ms) - ms.begin()));
}

/// Untimed executions could hold any waste, so their creations alone are no ground for advice.
bool is_log_of_creations(const Trace& trace) {
  return trace.has(EventKind::Creation) && trace.untimed.calls == 0;
}

/// Time that is lost once weighs as much as the same time spread over the steps.
void rank(std::vector<Finding>& findings, const Trace& trace) {
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
    return finding.once_ms ? finding.once_ms : finding.saving_ms;
  });
  // Much memory is worth a high place, even where it costs little time.
  constexpr double kMuchOfThePeak = 0.05;
  const auto frees_memory = std::ranges::find_if(findings, [&](const Finding& finding) {
    return finding.range &&
           finding.saving_mb > kMuchOfThePeak * trace.facts.peak_rss_mb.only().value_or(0);
  });
  if (frees_memory != findings.end() && frees_memory - findings.begin() > 1)
    std::rotate(findings.begin() + 1, frees_memory, frees_memory + 1);
}

std::vector<Finding> find_all(advice::Analysis& analysis) {
  std::vector<Finding> findings;
  for (const auto& [id, rule] : kRules) {
    const bool spreads_lost_time = analysis.spreads_lost_time();
    auto finding = rule(analysis);
    std::vector<uint32_t> events = analysis.newly_taken();
    if (!finding) continue;
    const auto most_ms = finding->range ? finding->range->high_ms : finding->saving_ms;
    if (most_ms && *most_ms <= kWorthMentioning * analysis.whole_ms()) continue;
    finding->id = id;
    if (!std::ranges::is_sorted(events)) std::ranges::sort(events);
    finding->events = std::move(events);
    for (Change& change : finding->changes) {
      change.is_training = analysis.conversions.is_training;
      if (change.framework == Framework::Other)
        change.framework = framework_behind(analysis.profile, finding->events);
    }
    // Its events may hold less than their share of that time.
    if (spreads_lost_time && finding->saving_ms && finding->basis == advice::kUpperBound)
      finding->basis = Finding::Basis::Gross;
    if (finding->saving_ms) finding->range = advice::saving_range(analysis, *finding);
    findings.push_back(std::move(*finding));
  }
  return findings;
}

/// Puts a replay's gains in place of the estimates, and sets apart the fixes that would lose time.
void use_measurements(Advice& advice, const MeasuredGains& measured, double steps) {
  using Replayed = Finding::Replayed;
  std::vector<Finding>& findings = advice.findings;
  double packing_estimate_ms = 0;
  for (const Finding& finding : findings)
    packing_estimate_ms += finding.replayed == Replayed::AsPacking ? *finding.saving_ms : 0;
  for (Finding& finding : findings) {
    const bool is_packing = finding.replayed == Replayed::AsPacking;
    const auto gain = is_packing ? measured.packing_ms : measured.layouts_ms;
    if (finding.replayed == Replayed::No || !gain) continue;
    // One replay serves all the findings about weights, so they share its gain.
    finding.saving_ms =
        *gain * std::max(steps, 1.0) * (is_packing ? *finding.saving_ms / packing_estimate_ms : 1);
    finding.basis = Finding::Basis::Measured;
    finding.range = {*finding.saving_ms, *finding.saving_ms};
  }
  const auto losing = std::ranges::stable_partition(findings, [](const Finding& finding) {
    return finding.basis != Finding::Basis::Measured || finding.saving_ms > 0;
  });
  advice.dropped.assign(losing.begin(), losing.end());
  findings.erase(losing.begin(), losing.end());
}

/// The start of a long trace, through its first few steady steps; empty if that is most of it.
std::optional<Trace> opening_of(const Profile& profile) {
  constexpr uint32_t kLong = 200'000, kEnoughEvents = 10'000, kEnoughSteps = 3;
  const Trace& trace = profile.trace;
  uint32_t steady_events = 0;
  for (uint32_t event = 0; trace.events.size() > kLong && event < trace.events.size() / 2;
       ++event) {
    const Step* step = profile.steps.of(event);
    if (step == nullptr || !step->steady || ++steady_events < kEnoughEvents) continue;
    if (step->index < profile.steps.warmup_count() + kEnoughSteps ||
        step == profile.steps.of(event - 1))
      continue;
    Trace opening;
    opening.events.append(trace.events, event);
    std::tie(opening.descriptors, opening.labels, opening.buffer_sets, opening.processes,
             opening.threads, opening.facts, opening.has_clock, opening.has_creations) =
        std::tie(trace.descriptors, trace.labels, trace.buffer_sets, trace.processes, trace.threads,
                 trace.facts, trace.has_clock, trace.has_creations);
    std::tie(opening.has_compute, opening.has_reorders) =
        std::tie(trace.has_compute, trace.has_reorders);
    opening.usages = trace.usages;
    opening.samples = trace.samples;
    opening.activity = trace.activity;
    return opening;
  }
  return std::nullopt;
}

}  // namespace

Advice advise(const Profile& profile, const MeasuredGains& measured) {
  if (profile.trace.is_summary()) return {table_findings(profile.trace)};
  if (!is_log_of_creations(profile.trace)) profile.trace.require_ops_or_primitives("advise");
  advice::Analysis analysis(profile);
  Advice advice{.findings = find_all(analysis), .warnings = measured.warnings};
  use_measurements(advice, measured, profile.steps.steady_count());
  rank(advice.findings, profile.trace);
  return advice;
}

Advice quick_advice(const Profile& profile) {
  if (!profile.trace.has_compute && !profile.nesting.has_ops() &&
      !is_log_of_creations(profile.trace))
    return {};
  auto opening = opening_of(profile);
  if (!opening) return advise(profile);
  Advice advice = advise(Profile(std::move(*opening)));
  advice.is_from_opening = true;
  return advice;
}

}  // namespace opscope
