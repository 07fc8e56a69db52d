#include "profiler/present/layouts.hpp"

#include <fmt/core.h>

#include "profiler/analysis/report/report_rows.hpp"
#include "profiler/present/terms.hpp"
#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

Value named(auto value) { return std::string(to_string(value)); }

Value family_name(LayoutFamily family) {
  switch (family) {
    case LayoutFamily::Plain: return "plain";
    case LayoutFamily::ChannelsLast: return "channels-last";
    case LayoutFamily::Blocked: return "blocked";
    case LayoutFamily::Unknown: break;
  }
  return {};
}

std::string layers_text(const ConversionRow& row) {
  if (row.ms_by_layer.empty()) return {};
  const auto costliest =
      std::ranges::max_element(row.ms_by_layer, {}, [](const auto& entry) { return entry.second; });
  return costliest->first +
         (row.ms_by_layer.size() > 1 ? fmt::format(" +{}", row.ms_by_layer.size() - 1) : "");
}

Table by_layout_table(const LayoutReport& report) {
  Table table{{{"from_name", "From"},
               {"to_name", "To"},
               {"role", "Role"},
               {"cause", "Cause"},
               {"calls", "Calls", Unit::Count},
               {"total_ms", "Total", Unit::Milliseconds},
               {"avoidable_ms_per_step", "Avoidable/step", Unit::Milliseconds}}};
  for (const auto& [from, to, role, cause, cost] : report.by_layout)
    table.rows.push_back({from, to, named(role), named(cause), cost.calls, cost.total_ms,
                          or_unknown(cost.avoidable_ms_per_step)});
  return table;
}

Result start_layouts_result(const Profile& profile, const LayoutReport& report) {
  Result result = start_result(profile);
  result.totals = {{"reorder_calls", report.all.calls},
                   {"reorder_ms", report.all.total_ms},
                   {"avoidable_ms_per_step", or_unknown(report.all.avoidable_ms_per_step)}};
  const auto& copies = report.by_framework;
  result.totals.emplace_back("framework_conversion_calls", copies ? Value(copies->calls) : Value());
  result.totals.emplace_back("framework_conversion_ms", copies ? Value(copies->total_ms) : Value());
  append(result.summary, layouts_remarks(profile, report));
  return result;
}

}  // namespace

Table conversions_table(const LayoutReport& report) {
  const bool has_neighbours = std::ranges::any_of(report.rows, [](const ConversionRow& row) {
    return !row.from_op.empty() || !row.to_op.empty();
  });
  Table table{{{"role", "Role", Unit::Text, 4},
               {"cause", "Cause"},
               {"from", ""},
               {"to", ""},
               {"shape", "Shape"},
               {"op", "Op", Unit::Text, 1},
               {"calls", "Calls", Unit::Count},
               {"total_ms", "Total", Unit::Milliseconds},
               {"bytes", "Bytes", Unit::Bytes, 3},
               {"gb_per_s", "GB/s", Unit::Number, 2},
               {"padding", "Pad", Unit::Ratio, 3},
               {"evidence", ""},
               {"from_name", "From", Unit::Text, 0, "shape"},
               {"to_name", "To", Unit::Text, 0, "shape"},
               {"avoidable_ms_per_step", "", Unit::Milliseconds},
               {"by", report.by_framework ? "By" : "", Unit::Text, 0, "cause"},
               {"from_op", has_neighbours ? "After" : "", Unit::Text, 1, "calls"},
               {"to_op", has_neighbours ? "Before" : "", Unit::Text, 1, "calls"},
               {"layer", "Layer", Unit::Text, 1, "calls"},
               {"avoidable", "Avoidable", Unit::Text, 0, "from_name"}}};
  for (const ConversionRow& row : report.rows) {
    const bool is_copy = row.maker == ConversionRow::Maker::Copy;
    table.rows.push_back({is_copy ? Value() : named(row.role),
                          is_copy ? Value() : named(row.cause),
                          text_or_unknown(row.from_tag),
                          text_or_unknown(row.to_tag),
                          row.shape,
                          text_or_unknown(row.op),
                          row.cost.calls,
                          row.cost.total_ms,
                          or_unknown(row.bytes),
                          or_unknown(row.gb_per_s),
                          or_unknown(row.padding),
                          row.is_exact ? "exact" : "inferred",
                          text_or_unknown(row.from_name),
                          text_or_unknown(row.to_name),
                          or_unknown(row.cost.avoidable_ms_per_step),
                          row.maker == ConversionRow::Maker::Onednn ? "onednn" : "framework",
                          text_or_unknown(row.from_op),
                          text_or_unknown(row.to_op),
                          text_or_unknown(layers_text(row)),
                          known_if(!is_copy && row.cause != Cause::Unknown, row.is_avoidable)});
  }
  if (report.unlisted_rows > 0) {
    const Value none;
    table.rows.push_back({none,
                          none,
                          none,
                          none,
                          others_name(report.unlisted_rows),
                          none,
                          report.unlisted.calls,
                          report.unlisted.total_ms,
                          none,
                          none,
                          none,
                          none,
                          none,
                          none,
                          or_unknown(report.unlisted.avoidable_ms_per_step),
                          none,
                          none,
                          none,
                          none,
                          none});
  }
  return table;
}

Remarks layouts_remarks(const Profile& profile, const LayoutReport& report) {
  const ConversionCost& all = report.all;
  std::string counts = fmt::format("{} in {}, taking {}", with_thousands(all.calls),
                                   report.selection.describe(), format_duration(all.total_ms));
  if (const auto& copies = report.by_framework) {
    counts += fmt::format("; the framework made {} more, taking {}", with_thousands(copies->calls),
                          format_duration(copies->total_ms));
  }
  if (const Trace& trace = profile.trace; !trace.has_reorders) {
    counts += trace.untimed.calls > 0
                  ? fmt::format(
                        ". These are ops that only convert. oneDNN also ran {} inside ops, of "
                        "unknown times",
                        counted(static_cast<uint64_t>(trace.untimed.reorder_calls), "reorder"))
                  : ". These are ops that only convert; any reorder inside another op is unknown";
  }
  const Result::Remark count{"Reorders", counts};
  if (all.calls == 0) return {count};
  std::string avoidable = "unknown per step, as there is no steady step";
  if (const auto ms = all.avoidable_ms_per_step) {
    avoidable = fmt::format("at most {} a steady step ({})", format_duration(*ms),
                            share_of_step(profile, *ms));
    if (all.unexplained_ms_per_step > 0)
      avoidable += fmt::format(", besides {} whose cause is unknown",
                               format_duration(*all.unexplained_ms_per_step));
  }
  if (report.is_training)
    avoidable += "; training changes the weights, so their reorders are needed";
  return {count,
          {"Avoidable", avoidable},
          {"Evidence", report.is_exact ? "exact, from buffer addresses or the nodes' names"
                                       : "inferred from order, shape and layout"}};
}

Remarks cause_remarks(const LayoutReport& report) {
  Remarks remarks;
  for (const ConversionRow& row : report.rows) {
    const Result::Remark remark(to_string(row.cause), explain(row.cause));
    if (row.maker != ConversionRow::Maker::Copy && std::ranges::count(remarks, remark) == 0)
      remarks.push_back(remark);
  }
  return remarks;
}

Result layouts_result(const Profile& profile, const LayoutReport& report) {
  Result result = start_layouts_result(profile, report);
  result.table = conversions_table(report);
  result.sections.push_back({"from_to", "By layout", by_layout_table(report)});
  result.footer = cause_remarks(report);
  if (!report.rows.empty())
    result.summary.emplace_back(
        "Table", "the costliest conversions; times in ms, bytes read and written per call");
  return result;
}

Result flow_result(const Profile& profile, const LayoutReport& report, const LayoutFlow& flow) {
  Result result = start_layouts_result(profile, report);
  result.summary.emplace_back(
      "Flow", (flow.step ? fmt::format("step {}", *flow.step) : report.selection.describe()) +
                  ", in order; times in ms");
  result.footer = cause_remarks(report);
  result.table = {{{"event", "Op"},
                   {"from", "In"},
                   {"to", "Out"},
                   {"shape", "Shape", Unit::Text, 2},
                   {"total_ms", "Time", Unit::Milliseconds},
                   {"role", "Role", Unit::Text, 1},
                   {"cause", "Cause"},
                   {"layer", "Layer", Unit::Text, 3},
                   {"depth", "", Unit::Count},
                   {"family", ""},
                   {"avoidable", ""}}};
  for (const FlowLink& link : flow.links) {
    const auto& conversion = link.conversion;
    result.table.rows.push_back(
        {link.name, text_or_unknown(link.from), text_or_unknown(link.to),
         text_or_unknown(link.shape), link.ms, conversion ? named(conversion->role) : Value(),
         conversion ? named(conversion->cause) : Value(), text_or_unknown(link.layer),
         int64_t{conversion ? 1 : 0},
         link.evidence != FlowLink::Evidence::Order ? family_name(link.family) : Value(),
         conversion ? Value(conversion->is_avoidable) : Value()});
  }
  return result;
}

}  // namespace opscope::present
