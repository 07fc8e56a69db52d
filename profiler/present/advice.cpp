#include "profiler/present/advice.hpp"

#include <fmt/core.h>

#include <cmath>

#include "profiler/present/run_summary.hpp"
#include "traces/frameworks/frameworks.hpp"
#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

using Basis = Finding::Basis;

Value remedy_ids(const std::vector<remedies::Fix>& fixes) {
  std::vector<std::string> ids;
  for (const remedies::Fix& fix : fixes) {
    for (const remedies::Choice& remedy : fix.remedies) {
      if (std::ranges::count(ids, remedy.id) == 0) ids.push_back(remedy.id);
    }
  }
  return text_or_unknown(join(ids, ","));
}

std::string finding_headline(const Profile& profile, const Finding& finding) {
  return fmt::format("{}: {}", finding.id, saving_text(profile, finding));
}

void add_finding(const Profile& profile, const Finding& finding, Result& result) {
  const double steps = profile.steps.steady_count();
  const auto fixes = remedies::fixes_for(finding.changes, profile.trace.facts);
  const std::string fix = fix_text(fixes);
  const bool has_saving = finding.saving_ms.has_value();
  const bool is_bound = finding.basis == Basis::UpperBound;
  const Finding::Range range = finding.range.value_or(Finding::Range());
  result.table.rows.push_back(
      {std::string(finding.id),
       known_if(has_saving && steps > 0, finding.saving_ms.value_or(0) / steps),
       finding.where.text(),
       evidence_text(finding) + (is_bound ? " The saving is an upper bound." : ""), fix,
       known_if(has_saving, is_bound), or_unknown(finding.saving_ms),
       known_if(has_saving, finding.basis == Basis::Measured), or_unknown(finding.saving_mb),
       remedy_ids(fixes), known_if(has_saving && steps > 0, range.low_ms / steps),
       known_if(has_saving && steps > 0, range.high_ms / steps), known_if(has_saving, range.low_ms),
       known_if(has_saving, range.high_ms), or_unknown(finding.once_ms)});
  if (!result.footer.empty()) result.footer.emplace_back();
  result.footer.insert(result.footer.end(), {{fmt::format("Finding {}", result.table.rows.size()),
                                              finding_headline(profile, finding)},
                                             {"Where", finding.where.text()},
                                             {"Evidence", evidence_text(finding)},
                                             {"Fix", fix}});
}

}  // namespace

std::string saving_text(const Profile& profile, const Finding& finding) {
  if (finding.once_ms)
    return fmt::format("costs {} once, at the start", format_duration(*finding.once_ms));
  if (finding.saving_mb && !finding.range)
    return fmt::format("saves {} {:.0f} MB of memory",
                       finding.basis == Basis::UpperBound ? "at most" : "at least",
                       *finding.saving_mb);
  if (!finding.range) return "the saving cannot be told from one run";
  const double steps = std::max(profile.steps.steady_count(), 1U);
  const double low_ms = finding.range->low_ms / steps, high_ms = finding.range->high_ms / steps;
  const bool is_one_figure =
      finding.basis == Basis::UpperBound || format_duration(low_ms) == format_duration(high_ms);
  const std::string how = finding.basis == Basis::Measured     ? "a measured "
                          : finding.basis == Basis::UpperBound ? "at most "
                          : is_one_figure                      ? "about "
                                          : (low_ms > 0 ? format_duration(low_ms) : "0") + " to ";
  const std::string memory =
      finding.saving_mb ? fmt::format(", and at least {:.0f} MB of memory", *finding.saving_mb)
                        : "";
  if (profile.steps.steady_count() == 0)
    return fmt::format("saves {}{} in all{}", how, format_duration(high_ms), memory);
  const double step_ms = profile.steps.mean_steady_ms();
  return fmt::format("saves {}{} a step ({}{}){}", how, format_duration(high_ms),
                     is_one_figure || step_ms <= 0 ? "" : format_percent(low_ms / step_ms) + " to ",
                     share_of_step(profile, high_ms), memory);
}

std::string evidence_text(const Finding& finding) {
  if (finding.basis == Basis::Measured)
    return finding.evidence + " The saving is from a replay, and leaves out ops outside oneDNN.";
  return finding.caveat.empty() ? finding.evidence : finding.evidence + " " + finding.caveat;
}

std::string instructions_text(const remedies::Instructions& instructions) {
  std::string text = instructions.text;
  for (const std::string& line : instructions.code) text += "\n  " + line;
  return instructions.remark.empty() ? text : text + "\n" + instructions.remark;
}

std::string fix_text(const std::vector<remedies::Fix>& fixes) {
  std::vector<std::string> paragraphs;
  for (const remedies::Fix& fix : fixes) {
    std::vector<std::string> alternatives;
    for (const auto& instructions : fix.instructions)
      alternatives.push_back(instructions_text(instructions));
    paragraphs.push_back((fix.framework.empty() ? "" : fmt::format("{}: ", fix.framework)) +
                         join(alternatives, "\nOr "));
  }
  return join(paragraphs, "\n");
}

std::vector<FixOption> fix_options(const Profile& profile, const Finding& finding) {
  std::vector<FixOption> options;
  for (const remedies::Fix& fix : remedies::fixes_for(finding.changes, profile.trace.facts)) {
    for (const auto& instructions : fix.instructions)
      options.push_back({std::string(fix.framework), instructions});
  }
  return options;
}

std::string pasteable(const remedies::Instructions& instructions) {
  const auto& [text, code, remark] = instructions;
  if (code.empty()) return instructions_text(instructions);
  return fmt::format("# {}\n{}\n{}", text, join(code, "\n"),
                     remark.empty() ? "" : "# " + remark + "\n");
}

std::string fix_lead(const FixOption& option) {
  return fmt::format("{}: {}", option.framework.empty() ? "Fix" : option.framework,
                     option.instructions.text);
}

Result advice_result(const Profile& profile, const Advice& advice) {
  const double steps = profile.steps.steady_count();
  Result result = start_result(profile);
  result.warnings.insert(result.warnings.end(), advice.warnings.begin(), advice.warnings.end());
  result.totals = {{"step_ms", or_unknown(profile.steps.steady_wall_ms())},
                   {"step_busy_ms", or_unknown(profile.steps.steady_busy_ms())}};
  const Trace& trace = profile.trace;
  if (!trace.is_summary()) result.summary.emplace_back("Steps", describe_steps(profile));
  if (trace.is_summary()) {
    result.summary.emplace_back(
        "Scope",
        "a table of totals can show only the ops that break a layout, and only if it "
        "lists their reorders; `opscope record` shows the rest");
  } else if (!trace.has_compute && !profile.nesting.has_ops()) {
    result.summary.emplace_back("Scope",
                                "creations only; ONEDNN_VERBOSE=2 logs the executions too");
  } else if (!trace.has_compute && !main_traits(trace.facts).has_own_kernels_only) {
    result.summary.emplace_back(
        "Scope",
        "the ops' times only, so waste inside an op, such as repacked weights, is unknown");
  }
  if (trace.facts.source == Source::Recording && profile.nesting.has_ops() &&
      !trace.has_op_inputs() && main_traits(trace.facts).has_own_products)
    result.summary.emplace_back("Scope",
                                "no shapes; `record --shapes --stacks` would also show slow data "
                                "types, denormals, copies and the functions between ops");
  std::vector<std::string> dropped_ids;
  for (const Finding& finding : advice.dropped) {
    dropped_ids.emplace_back(finding.id);
    result.summary.emplace_back(
        "Dropped", fmt::format("{}: in a replay its fix loses {}{}", finding.id,
                               format_duration(std::abs(*finding.saving_ms) / std::max(steps, 1.0)),
                               steps > 0 ? " a step" : ""));
  }
  result.totals.emplace_back("dropped", text_or_unknown(join(dropped_ids, ",")));
  if (advice.findings.empty())
    result.summary.emplace_back("Findings", trace.is_summary() || trace.events.size() > 0
                                                ? "none: no rule found waste worth removing"
                                                : "unknown, since nothing was recorded");
  // People get paragraphs, so no column has a title.
  result.table.columns = {{"id"},
                          {"saving_ms_per_step"},
                          {"where"},
                          {"evidence"},
                          {"fix"},
                          {"saving_is_bound"},
                          {"saving_ms"},
                          {"saving_is_measured"},
                          {"saving_mb"},
                          {"remedies"},
                          {"saving_low_ms_per_step"},
                          {"saving_high_ms_per_step"},
                          {"saving_low_ms"},
                          {"saving_high_ms"},
                          {"once_ms"}};
  for (const Finding& finding : advice.findings) add_finding(profile, finding, result);
  return result;
}

void add_top_finding(const Profile& profile, const Advice& advice, Result& report) {
  const std::vector<Finding>& findings = advice.findings;
  if (advice.is_from_opening) {
    report.footer.emplace_back(
        "Top finding",
        fmt::format("{}, in the first few steps. `opscope advise` looks at all, and has the fixes.",
                    findings.empty() ? "none" : findings.front().id));
  } else if (!findings.empty()) {
    report.footer.emplace_back(
        "Top finding",
        fmt::format("{}. `opscope advise` has the fix{}.",
                    finding_headline(profile, findings.front()),
                    findings.size() > 1 ? fmt::format(", and {} more", findings.size() - 1) : ""));
  }
}

}  // namespace opscope::present
