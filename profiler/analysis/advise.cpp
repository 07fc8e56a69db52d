#include "profiler/analysis/advise.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "profiler/analysis/advice/rules.hpp"
#include "profiler/analysis/report_summary.hpp"
#include "traces/text.hpp"

namespace opscope {
namespace {

using advice::Finding;

/// Less than this share of the time is within any run's noise.
constexpr double kWorthMentioning = 0.005;

std::vector<Finding> find_all(advice::Inquiry& inquiry) {
  std::vector<Finding> findings;
  for (const auto& [id, rule] : advice::kRules) {
    auto finding = rule(inquiry);
    if (!finding ||
        (finding->saving_ms && *finding->saving_ms <= kWorthMentioning * inquiry.whole_ms()))
      continue;
    finding->id = id;
    findings.push_back(std::move(*finding));
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::saving_ms);
  return findings;
}

/// Returns the findings whose fix would lose time, which it takes out.
std::vector<Finding> use_measurements(std::vector<Finding>& findings, const MeasuredGains& measured,
                                      double steps) {
  const auto is_packing = [](const Finding& finding) { return finding.id.starts_with("weights-"); };
  double estimated_ms = 0;
  for (const Finding& finding : findings)
    estimated_ms += is_packing(finding) ? *finding.saving_ms : 0;
  for (Finding& finding : findings) {
    const auto gain = is_packing(finding)                  ? measured.packing_ms
                      : finding.id == "layout-round-trips" ? measured.layouts_ms
                                                           : std::nullopt;
    if (!gain) continue;
    finding.saving_ms = *gain * std::max(steps, 1.0) *
                        (is_packing(finding) ? *finding.saving_ms / estimated_ms : 1);
    finding.is_bound = false;
    finding.is_measured = true;
    finding.evidence = finding.evidence.substr(0, finding.evidence.find(" The saving ")) +
                       " The saving is from a replay, and leaves out ops outside oneDNN.";
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::saving_ms);
  const auto losing = std::ranges::stable_partition(
      findings, [](const Finding& f) { return !f.is_measured || f.saving_ms > 0; });
  std::vector<Finding> dropped(losing.begin(), losing.end());
  findings.erase(losing.begin(), losing.end());
  return dropped;
}

/// For the framework that was recorded, or for each likely one.
std::string fix_text(const Trace& trace, const advice::Fixes& fixes) {
  const std::string_view framework = trace.environment.get("framework");
  const auto or_general = [&](const std::string& own) { return own.empty() ? fixes.general : own; };
  if (framework.starts_with("PyTorch")) return or_general(fixes.pytorch);
  if (framework.starts_with("TensorFlow")) return or_general(fixes.tensorflow);
  if (framework.starts_with("opscope")) return or_general(fixes.runner);
  if (!trace.environment.get("command").empty() ||
      (fixes.pytorch.empty() && fixes.tensorflow.empty()))
    return fixes.general;
  std::vector<std::string> all;
  if (!fixes.pytorch.empty()) all.push_back("PyTorch: " + fixes.pytorch);
  if (!fixes.tensorflow.empty()) all.push_back("TensorFlow: " + fixes.tensorflow);
  all.push_back("Your own code: " + fixes.general);
  return join(all, "\n");
}

std::string headline(const Profile& profile, const Finding& finding) {
  if (!finding.saving_ms) return finding.id + ": the saving cannot be told from one run";
  const char* how = finding.is_measured ? "a measured" : finding.is_bound ? "at most" : "about";
  if (profile.steps.steady_count() == 0)
    return fmt::format("{}: saves {} {} in all", finding.id, how,
                       format_duration(*finding.saving_ms));
  const double ms = *finding.saving_ms / profile.steps.steady_count();
  return fmt::format("{}: saves {} {} a step ({})", finding.id, how, format_duration(ms),
                     profile.share_of_step(ms));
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
             opening.threads, opening.environment, opening.has_clock, opening.has_creations) =
        std::tie(trace.descriptors, trace.labels, trace.buffer_sets, trace.processes, trace.threads,
                 trace.environment, trace.has_clock, trace.has_creations);
    return opening;
  }
  return std::nullopt;
}

}  // namespace

Result advise(const Profile& profile, const MeasuredGains& measured) {
  profile.trace.require_primitives("advise");
  advice::Inquiry inquiry(profile);
  std::vector<Finding> findings = find_all(inquiry);
  const double steps = profile.steps.steady_count();
  const std::vector<Finding> dropped = use_measurements(findings, measured, steps);
  Result result = profile.start_result();
  result.warnings.insert(result.warnings.end(), measured.warnings.begin(), measured.warnings.end());
  result.totals = {{"step_ms", or_unknown(profile.steps.steady_wall_ms())},
                   {"step_busy_ms", or_unknown(profile.steps.steady_busy_ms())}};
  result.summary.emplace_back("Steps", describe_steps(profile));
  std::vector<std::string> dropped_ids;
  for (const Finding& finding : dropped) {
    dropped_ids.push_back(finding.id);
    result.summary.emplace_back(
        "Dropped", fmt::format("{}: in a replay its fix loses {}{}", finding.id,
                               format_duration(std::abs(*finding.saving_ms) / std::max(steps, 1.0)),
                               steps > 0 ? " a step" : ""));
  }
  result.totals.emplace_back("dropped", text_or_unknown(join(dropped_ids, ",")));
  if (findings.empty())
    result.summary.emplace_back("Findings", "none: no rule found waste worth removing");
  // People get paragraphs, so no column has a title.
  result.table.columns = {{"id"},  {"saving_ms_per_step"}, {"where"},     {"evidence"},
                          {"fix"}, {"saving_is_bound"},    {"saving_ms"}, {"saving_is_measured"}};
  for (const Finding& finding : findings) {
    const std::string fix = fix_text(profile.trace, finding.fixes);
    const bool has_saving = finding.saving_ms.has_value();
    result.table.rows.push_back(
        {finding.id, known_if(has_saving && steps > 0, finding.saving_ms.value_or(0) / steps),
         finding.where,
         finding.evidence +
             (has_saving && finding.is_bound ? " The saving is an upper bound." : ""),
         fix, known_if(has_saving, finding.is_bound), or_unknown(finding.saving_ms),
         known_if(has_saving, finding.is_measured)});
    if (!result.footer.empty()) result.footer.emplace_back();
    result.footer.insert(result.footer.end(), {{fmt::format("Finding {}", result.table.rows.size()),
                                                headline(profile, finding)},
                                               {"Where", finding.where},
                                               {"Evidence", finding.evidence},
                                               {"Fix", fix}});
  }
  return result;
}

void add_top_finding(const Profile& profile, Result& report) {
  if (!profile.trace.has_compute) return;
  // The rules would take longer than the whole report.
  if (auto opening = opening_of(profile)) {
    const Profile sample(std::move(*opening));
    advice::Inquiry inquiry(sample);
    const std::vector<Finding> findings = find_all(inquiry);
    report.footer.emplace_back(
        "Top finding",
        fmt::format("{}, in the first few steps. `opscope advise` looks at all, and has the fixes.",
                    findings.empty() ? "none" : findings.front().id));
    return;
  }
  advice::Inquiry inquiry(profile);
  const std::vector<Finding> findings = find_all(inquiry);
  if (findings.empty()) return;
  report.footer.emplace_back(
      "Top finding",
      fmt::format("{}. `opscope advise` has the fix{}.", headline(profile, findings.front()),
                  findings.size() > 1 ? fmt::format(", and {} more", findings.size() - 1) : ""));
}

}  // namespace opscope
