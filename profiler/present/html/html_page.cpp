// The page is its data as JSON, and the scripts beside this file, which make elements of that.

#include "profiler/present/html/html_page.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <page_files.hpp>

#include <cmath>
#include "profiler/analysis/comparison/alignment.hpp"
#include "profiler/analysis/report/flame_graph.hpp"
#include "profiler/analysis/report/step_timeline.hpp"
#include "profiler/present/advice.hpp"
#include "profiler/present/comparison.hpp"
#include "profiler/present/layouts.hpp"
#include "profiler/present/plain_words.hpp"
#include "profiler/present/report.hpp"
#include "profiler/present/tuning.hpp"
#include "profiler/table/display.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

using Json = nlohmann::json;

// These bound the page's size.
constexpr size_t kListedRows = 500, kDrawnEvents = 5000, kDrawnTracks = 60, kListedRemarks = 100;
constexpr size_t kWidestCell = 200, kWidestSentence = 2000, kTimelineBytes = 2'000'000;
constexpr size_t kWaterfallRows = 8;

/// Keeps line breaks, and spells out other control characters.
std::string page_text(std::string_view text, size_t width = kWidestSentence) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) lines.push_back(printable(line));
  const std::string whole = join(lines, "\n");
  return whole.size() <= width ? whole : std::string(whole_characters(whole, width)) + "…";
}

/// Without a "<", no text in it can end its element.
std::string script_text(const Json& json) {
  std::string text;
  for (const char c : printable_json(json.dump(-1, ' ', false, Json::error_handler_t::replace)))
    c == '<' ? text.append("\\u003c") : text.append(1, c);
  return text;
}

Json remarks_json(const Remarks& remarks) {
  Json list = Json::array();
  for (const auto& [label, text] : remarks) {
    if (list.size() < kListedRemarks && !label.empty())
      list.push_back(Json::array({page_text(label, kWidestCell), page_text(text)}));
  }
  return list;
}

Json table_json(const Table& table) {
  Json columns = Json::array();
  for (const DisplayColumn& shown : display_columns(table)) {
    const Column& column = table.columns[shown.index];
    const bool is_ms = column.unit == Unit::Milliseconds || column.unit == Unit::Change;
    Json cells = Json::array(), values = Json::array();
    for (size_t row = 0; row < table.rows.size(); ++row) {
      cells.push_back(page_text(shown.cells[row], kWidestCell));
      const auto number = as_number(table.rows[row][shown.index]);
      values.push_back(number ? Json(*number) : Json());
    }
    columns.push_back({{"key", column.key},
                       {"title", shown.title + (is_ms ? " (ms)" : "")},
                       {"cells", cells},
                       {"values", shown.is_text ? Json() : values}});
  }
  return columns;
}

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

Json findings_json(const Profile& profile) {
  Json findings = Json::array();
  for (const Finding& finding : advise(profile).findings) {
    Json fixes = Json::array();
    for (const FixOption& option : fix_options(profile, finding)) {
      fixes.push_back({{"lead", fix_lead(option)},
                       {"code", join(option.instructions.code, "\n")},
                       {"remark", option.instructions.remark},
                       {"copy", pasteable(option.instructions)}});
    }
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
          {"table", table_json(conversions_table(layouts))}};
}

const char* slice_ink(const Trace& trace, uint32_t event) {
  switch (trace.events.kind[event]) {
    case EventKind::Execution: return trace.descriptor(event).is_reorder ? "reorder" : "compute";
    case EventKind::Creation: return "creation";
    case EventKind::Op: return "op";
    default: return "range";
  }
}

Json timeline_json(const Profile& profile, const Conversions& conversions,
                   size_t most_events = kDrawnEvents) {
  const Trace& trace = profile.trace;
  trace.require_events("a timeline");
  const StepTimeline timeline = step_timeline(profile, most_events);
  if (timeline.tracks.empty()) throw Error("there are no events");
  const auto namings = namings_by_descriptor(trace, conversions);
  Json tracks = Json::array();
  size_t left_out = timeline.left_out;
  for (const auto& [thread, depth, events] : timeline.tracks) {
    if (tracks.size() == kDrawnTracks) {
      left_out += events.size();
      continue;
    }
    Json slices = Json::array();
    for (const uint32_t event : events) {
      slices.push_back({to_ms(trace.events.start_ns[event] - timeline.start_ns),
                        trace.events.duration_ms[event], slice_ink(trace, event),
                        page_text(event_name(trace, event), kWidestCell / 2),
                        page_text(describe_event(profile, event, namings), 2 * kWidestCell)});
    }
    tracks.push_back(
        {{"thread", depth == 0 ? thread_name(trace, thread) : ""}, {"slices", slices}});
  }
  if (script_text(tracks).size() > kTimelineBytes)
    return timeline_json(profile, conversions, most_events / 2);
  const double ms = to_ms(timeline.end_ns - timeline.start_ns);
  std::string about = timeline.step != nullptr
                          ? fmt::format("Step {}, a steady step of median length: {}.",
                                        timeline.step->index, format_duration(ms))
                          : fmt::format("There is no steady step, so this is the whole trace: {}.",
                                        format_duration(ms));
  if (!trace.has_clock) about += " The log has no timestamps, so its events are laid end to end.";
  if (left_out > 0) about += fmt::format(" It leaves out {}.", counted(left_out, "lesser event"));
  constexpr size_t kCoreParts = 200;
  Json cores = Json::array();
  for (const auto& [working, spinning] :
       cores_in_use(trace.activity, {timeline.start_ns, timeline.end_ns},
                    trace.activity.ticks.empty() ? 0 : kCoreParts))
    cores.push_back({std::round(100 * working) / 100, std::round(100 * spinning) / 100});
  return {{"about", about},
          {"ms", ms},
          {"tracks", tracks},
          {"cores", cores},
          {"cpus", trace.facts.cpus.only().value_or(1)}};
}

/// Null without stacks. Each frame is its parent's place, its ink, its name and its time.
Json flame_json(const Profile& profile, const Selection& selection) {
  constexpr size_t kDrawnFrames = 2000;
  if (profile.trace.activity.frames.empty()) return {};
  const FlameGraph graph = flame_graph(profile, selection);
  std::vector<double> times;
  times.reserve(graph.frames.size());
  for (const FlameGraph::Frame& frame : graph.frames) times.push_back(frame.ms);
  std::ranges::sort(times, std::greater());
  const double least_ms = times.size() > kDrawnFrames ? times[kDrawnFrames] : 0;
  Json frames = Json::array();
  std::vector<int64_t> places(graph.frames.size(), -1);
  for (size_t i = 0; i < graph.frames.size(); ++i) {
    constexpr std::array kInks{"range", "op", "compute", "reorder", "creation", "python", "native"};
    const FlameGraph::Frame& frame = graph.frames[i];
    if (i > 0 && (frame.ms <= least_ms || places[frame.parent] < 0)) continue;
    places[i] = static_cast<int64_t>(frames.size());
    frames.push_back({i > 0 ? places[frame.parent] : -1, kInks.at(static_cast<size_t>(frame.kind)),
                      page_text(frame.name, kWidestCell), frame.ms});
  }
  return {{"about",
           fmt::format("{} {}. Functions are sampled, and ops are timed.",
                       graph.is_per_step ? "The mean over" : "The total in", selection.describe())},
          {"frames", frames}};
}

Json comparison_json(const Runs& before, const Runs& after) {
  comparison::Alignment aligned = comparison::align({before, after}, {});
  for (comparison::AlignedRow& row : aligned.rows) row.call_ms = {};
  const Waterfall way = waterfall(compare(before, after, aligned, {.top = kWaterfallRows}));
  const Comparison compared = compare(before, after, std::move(aligned), {.top = kListedRows});
  Remarks facts = sides_remarks(compared);
  append(facts, overhead_remarks(compared));
  facts.emplace_back("Times", describe_basis(compared));
  for (const std::string& warning : comparison_warnings(compared))
    facts.emplace_back("Warning", warning);
  Json bars = Json::array();
  for (const Waterfall::Bar& bar : way.bars) {
    constexpr std::array kInks{"before", "after", "saved", "lost"}, kSigns{"", "", "−", "+"};
    const auto kind = static_cast<size_t>(bar.kind);
    bars.push_back({{"name", page_text(bar_name(bar), kWidestCell)},
                    {"ink", kInks.at(kind)},
                    {"from", bar.from_ms},
                    {"ms", bar.length_ms},
                    {"text", kSigns.at(kind) + format_duration(bar.length_ms)}});
  }
  return {{"headline", describe_judgement(compared.total)},
          {"facts", remarks_json(facts)},
          {"bars", bars},
          {"axisStart", way.axis_start_ms},
          {"table", table_json(comparison_table(compared))}};
}

Json tuning_json(const tuning::Tuning& found) {
  const Result tuning = tuning_result(found);
  Remarks facts = tuning.summary;
  for (const std::string& warning : tuning.warnings) facts.emplace_back("Warning", warning);
  Json fixes = Json::array();
  for (const auto& [lead, instructions] : permanent_fixes(found))
    fixes.push_back(
        {{"lead", lead}, {"code", pasteable(instructions)}, {"copy", pasteable(instructions)}});
  return {{"facts", remarks_json(facts)}, {"table", table_json(tuning.table)}, {"fixes", fixes}};
}

std::string side_name(const Runs& runs) {
  const std::string name = std::filesystem::path(runs.front()->trace.facts.file.text()).filename();
  return page_text(name, kWidestCell) +
         (runs.size() > 1 ? fmt::format(" and {} more", runs.size() - 1) : "");
}

Json page_data(const PageSources& sources) {
  const Profile& profile = *sources.after.front();
  const Selection selection{.steady_only = profile.steps.steady_count() > 0};
  const Report costs = report(profile, {.top = kListedRows, .selection = selection});
  const Result result = report_result(profile, costs);
  const Conversions conversions(profile.trace, profile.nesting, profile.steps);
  Remarks warnings;
  for (const std::string& warning : result.warnings) warnings.emplace_back("Warning", warning);
  Json data{
      {"title", side_name(sources.after)},
      {"run", side_name({&profile})},
      {"version", OPSCOPE_VERSION},
      {"headline", headline(profile, costs)},
      {"split", profile.trace.has_compute || profile.nesting.has_ops() ? split_json(costs.split)
                                                                       : Json::array()},
      {"facts", remarks_json(result.summary)},
      {"warnings", remarks_json(warnings)},
      {"findings", or_reason([&] { return findings_json(profile); })},
      {"ops",
       {{"about", "Summed over " + selection.describe() + "."},
        {"table", table_json(result.table)}}},
      {"conversions", or_reason([&] { return conversions_json(profile, conversions, selection); })},
      {"timeline", or_reason([&] { return timeline_json(profile, conversions); })},
      {"flame", flame_json(profile, selection)},
      {"environment", remarks_json(result.environment.flattened())}};
  if (!sources.before.empty()) {
    data["title"] = side_name(sources.before) + " → " + side_name(sources.after);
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
{}{}{}{}{}</script>
</body>
</html>
)",
                     kPageStyle, script_text(page_data(sources)), kElementsScript, kTablesScript,
                     kTimelineScript, kFlameScript, kPageScript);
}

}  // namespace opscope::present
