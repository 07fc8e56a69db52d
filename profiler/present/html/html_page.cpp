// The page is its data as JSON, and the scripts beside this file, which make elements of that.

#include "profiler/present/html/html_page.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <page_files.hpp>

#include "profiler/analysis/comparison/alignment.hpp"
#include "profiler/present/advice.hpp"
#include "profiler/present/comparison.hpp"
#include "profiler/present/html/drawings.hpp"
#include "profiler/present/layouts.hpp"
#include "profiler/present/report.hpp"
#include "profiler/present/terms.hpp"
#include "profiler/present/tuning.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

constexpr size_t kListedRows = 500, kWaterfallRows = 8;

/// A part that the source cannot give says why.
template <typename Make>
Json or_reason(const Make& make) {
  try {
    return make();
  } catch (const Error& error) {
    return {{"absent", page_text(error.what())}};
  }
}

Json split_json(const TimeSplit& split) {
  Json parts = Json::array();
  for (const auto& [part, ms] : split.ms) {
    parts.push_back({{"name", part_name(part)},
                     {"ink", static_cast<int>(part)},
                     {"ms", ms},
                     {"text", fmt::format("{} ({})", format_duration(ms),
                                          format_percent(ratio(ms, split.all_ms).value_or(0)))}});
  }
  return parts;
}

Json findings_json(const Profile& profile, const Advice& advice) {
  Json findings = Json::array();
  for (const Finding& finding : advice.findings) {
    Json fixes = Json::array();
    for (const FixOption& option : fix_options(profile, finding)) fixes.push_back(fix_json(option));
    findings.push_back({{"id", finding.id},
                        {"saving", saving_text(profile, finding)},
                        {"evidence", page_text(evidence_text(finding))},
                        {"where", page_text(finding.where.text())},
                        {"fixes", fixes}});
  }
  return {{"list", findings}};
}

Json conversions_json(const Profile& profile, const Conversions& conversions,
                      const Selection& selection) {
  const LayoutReport layouts = layout_report(profile, conversions, {kListedRows, selection});
  if (layouts.rows.empty()) throw Error("no reorder ran in {}", selection.describe());
  return {{"facts", remarks_json(layouts_remarks(profile, layouts))},
          {"causes", remarks_json(cause_remarks(layouts))},
          {"table", table_json(conversions_table(layouts), layouts.unlisted_rows > 0)}};
}

Advice advice_or_none(const Profile& profile) {
  try {
    return advise(profile);
  } catch (const Error&) {
    return {};
  }
}

Json layouts_json(const PageSources& sources, const Conversions& conversions,
                  const Advice& advice) {
  const Profile& after = *sources.after.front();
  after.trace.require_ops_or_primitives("the picture of layouts");
  std::vector<PicturedRun> runs{{&after, layout_flow(after, conversions), &advice}};
  Advice earlier;
  if (!sources.before.empty() && !sources.before.front()->trace.is_summary()) {
    const Profile& before = *sources.before.front();
    earlier = advice_or_none(before);
    runs.insert(
        runs.begin(),
        {&before, layout_flow(before, {before.trace, before.nesting, before.steps}), &earlier});
  }
  return picture_json(layout_picture(runs));
}

Json comparison_json(const Runs& before, const Runs& after) {
  comparison::Alignment aligned = comparison::align({before, after}, {});
  for (comparison::AlignedRow& row : aligned.rows) row.call_ms = {};
  const Comparison largest = compare(before, after, aligned, {.top = kWaterfallRows});
  const Comparison compared = compare(before, after, std::move(aligned), {.top = kListedRows});
  Remarks facts = sides_remarks(compared);
  append(facts, overhead_remarks(compared));
  facts.emplace_back("Times", describe_basis(compared));
  for (const std::string& warning : comparison_warnings(compared))
    facts.emplace_back("Warning", warning);
  Json bars = Json::array();
  for (const Waterfall::Bar& bar : waterfall(largest).bars) {
    constexpr std::array kInks{"before", "after", "saved", "lost"};
    const auto kind = static_cast<size_t>(bar.kind);
    bars.push_back({{"name", page_text(bar_name(largest, bar), kWidestCell)},
                    {"ink", kInks.at(kind)},
                    {"from", bar.from_ms},
                    {"length", bar.length_ms},
                    {"text", bar_value(bar)}});
  }
  const auto [label, judgement] = comparison_headline(compared);
  return {{"headline", label + ": " + judgement},
          {"facts", remarks_json(facts)},
          {"bars", bars},
          {"table", table_json(comparison_table(compared), compared.rows.size() > kListedRows)}};
}

Json tuning_json(const tuning::Tuning& found) {
  const Result tuning = tuning_result(found);
  Remarks facts = tuning.summary;
  for (const std::string& warning : tuning.warnings) facts.emplace_back("Warning", warning);
  Json fixes = Json::array();
  for (const auto& [lead, instructions] : permanent_fixes(found))
    fixes.push_back(
        {{"lead", lead}, {"code", pasteable(instructions)}, {"copy", pasteable(instructions)}});
  Json bars = Json::array();
  Remarks others;
  for (const tuning::TriedRemedy& remedy : found.remedies) {
    if (remedy.status != tuning::Status::Kept) {
      others.emplace_back(remedy.choice.id, why_not_kept(remedy));
    } else if (remedy.speedup) {
      bars.push_back({{"name", page_text(remedy.choice.id, kWidestCell)},
                      {"ink", "saved"},
                      {"from", 0},
                      {"length", *remedy.speedup},
                      {"text", fmt::format("{:.2f}x", *remedy.speedup)}});
    }
  }
  return {{"facts", remarks_json(facts)},
          {"bars", bars},
          {"others", remarks_json(others)},
          {"table", table_json(tuning.table)},
          {"fixes", fixes}};
}

std::string side_name(const Runs& runs) {
  const std::string name = std::filesystem::path(runs.front()->trace.facts.file.text()).filename();
  return page_text(name, kWidestCell) +
         (runs.size() > 1 ? fmt::format(" and {} more", runs.size() - 1) : "");
}

/// The model whose calls took longest, or else the command.
std::string subject_of(const Trace& trace) {
  if (trace.facts.model) return std::filesystem::path(trace.facts.model.text()).filename();
  std::map<std::string, double> ms_by_model;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (trace.events.kind[event] == EventKind::Call)
      ms_by_model[trace.label(event).name] += trace.events.duration_ms[event];
  }
  const auto longest =
      std::ranges::max_element(ms_by_model, {}, [](const auto& entry) { return entry.second; });
  return longest != ms_by_model.end() ? longest->first : trace.facts.command.text();
}

Json page_data(const PageSources& sources) {
  const Profile& profile = *sources.after.front();
  const Selection selection{.steady_only = profile.steps.steady_count() > 0};
  const Report costs = report(profile, {.top = kListedRows, .selection = selection});
  const Result result = report_result(profile, costs);
  const Conversions conversions(profile.trace, profile.nesting, profile.steps);
  Remarks warnings;
  for (const std::string& warning : result.warnings) warnings.emplace_back("Warning", warning);
  Advice advice;
  const Json findings = or_reason([&] { return findings_json(profile, advice = advise(profile)); });
  const std::string subject = page_text(shortened(subject_of(profile.trace), 60));
  const std::string lead = subject.empty() ? "" : subject + ": ";
  Json data{
      {"title", lead + side_name(sources.after)},
      {"run", side_name({&profile})},
      {"version", OPSCOPE_VERSION},
      {"headline", headline(profile, costs)},
      {"split", profile.trace.has_compute || profile.nesting.has_ops() ? split_json(costs.split)
                                                                       : Json::array()},
      {"facts", remarks_json(result.summary)},
      {"warnings", remarks_json(warnings)},
      {"findings", findings},
      {"phases", remarks_json(request_remarks(profile, costs))},
      {"terms", remarks_json(common_terms())},
      {"layouts", or_reason([&] { return layouts_json(sources, conversions, advice); })},
      {"ops",
       {{"about", "Summed over " + selection.describe() + "."},
        {"table", table_json(result.table, result.table.rows.size() > kListedRows)}}},
      {"conversions", or_reason([&] { return conversions_json(profile, conversions, selection); })},
      {"timeline", or_reason([&] { return timelines_json(profile, conversions); })},
      {"flame", flame_json(profile, selection)},
      {"environment", remarks_json(result.environment.flattened())}};
  if (!sources.before.empty()) {
    data["title"] = lead + side_name(sources.before) + " → " + side_name(sources.after);
    data["comparison"] = comparison_json(sources.before, sources.after);
    if (sources.tuning)
      data["comparison"]["facts"].push_back(Json::array({"Note", kBasisBesideTuning}));
  }
  if (sources.tuning) data["tuning"] = tuning_json(*sources.tuning);
  return data;
}

}  // namespace

std::string html_page(const PageSources& sources) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>opscope</title>
<style>
{}</style>
</head>
<body>
<noscript>This report needs JavaScript. Save it, and open it in a browser.</noscript>
<script type="application/json" id="data">{}</script>
<script>
{}{}{}{}{}{}</script>
</body>
</html>
)",
                     kPageStyle, script_text(page_data(sources)), kElementsScript, kTablesScript,
                     kTimelineScript, kFlameScript, kLayoutsScript, kPageScript);
}

}  // namespace opscope::present
