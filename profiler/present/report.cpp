#include "profiler/present/report.hpp"

#include <fmt/core.h>

#include "profiler/present/threads.hpp"
#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

using Id = ReportField::Id;

/// A column with no title stays out of the tables that people read.
Column column_for(const Profile& profile, const Report& report, const ReportField& field) {
  const auto titled = [&](const char* title, bool is_shown, Unit unit, int expendability = 0,
                          const char* before = "") {
    return Column{field.key, is_shown ? title : "", unit, expendability, before};
  };
  const bool of_ops = !report.rows_are_primitives;
  const bool has_ops = profile.nesting.has_ops() || report.is_tree || profile.trace.is_summary();
  switch (field.id) {
    case Id::Name: return {field.key, "Event"};
    case Id::Calls: return {field.key, "Calls", Unit::Count};
    case Id::Total: return {field.key, "Total", Unit::Milliseconds};
    case Id::Min: return titled("Min", !report.is_tree, Unit::Milliseconds, 5);
    case Id::Max: return titled("Max", !report.is_tree, Unit::Milliseconds, 4);
    case Id::Average: return {field.key, "Ave", Unit::Milliseconds};
    case Id::Ratio: return {field.key, "Ratio", Unit::Ratio};
    case Id::Median: return {field.key, "", Unit::Milliseconds, 0, "ratio"};
    case Id::P99:
    case Id::Onednn: return {field.key, "", Unit::Milliseconds};
    case Id::Reorder: return titled("Reorder", of_ops, Unit::Milliseconds, 1);
    case Id::Create: return {field.key, "Create", Unit::Milliseconds, 2};
    case Id::Hits: return {field.key, "Hits", Unit::Count, 3};
    case Id::Misses: return {field.key, "Misses", Unit::Count, 2};
    case Id::OnednnRatio: return titled("oneDNN", of_ops && has_ops, Unit::Ratio, 1, "Reorder");
    case Id::Flops: return {field.key, "GFLOP/s", Unit::Number};
    case Id::Bandwidth: return {field.key, "GB/s", Unit::Number};
    case Id::PageFaults: return {field.key, "Faults", Unit::Count};
    case Id::Allocated: return {field.key, "Alloc MB", Unit::Number};
    case Id::PeakShare: return {field.key, "Of peak", Unit::Ratio};
    case Id::Cores:
      return titled(
          "Cores",
          std::ranges::any_of(report.rows,
                              [](const ReportRow& row) { return row.cores_used.has_value(); }),
          Unit::Number, 1);
    case Id::Device: return {field.key, "Device", Unit::Milliseconds};
    case Id::Self: return {field.key, "Self", Unit::Milliseconds, 1, "ave_ms"};
    case Id::Depth: return {field.key, "", Unit::Count};
    case Id::KeyName:
    case Id::Kind: break;
  }
  return {field.key};
}

std::string describe_split(const Trace& trace, const TimeSplit& split) {
  using enum TimeSplit::Part;
  const bool has_ops = trace.has(EventKind::Op);
  if (!trace.has_compute && !has_ops)
    return fmt::format("creation {}, the rest unknown", format_duration(split.of(Creation)));
  constexpr double kLeastShare = 0.005;
  std::vector<std::string> phrases;
  for (const auto& [part, ms] : split.ms) {
    if (has_ops && ms < kLeastShare * split.all_ms) continue;
    phrases.push_back(fmt::format("{} {}", part_name(part), format_duration(ms)));
    if (split.all_ms > 0) phrases.back() += fmt::format(" ({})", format_percent(ms / split.all_ms));
  }
  if (!trace.has_clock)
    phrases.emplace_back(has_ops ? "between ops unknown (no timestamps)"
                                 : "outside oneDNN unknown (no timestamps)");
  return join(phrases, ", ");
}

/// Otherwise the split says it all.
bool has_long_gaps(const StepCoverage& coverage, const TimeSplit& split) {
  constexpr double kLeastShare = 0.1;
  return coverage.input_wait_ms + coverage.unexplained_ms - split.of(TimeSplit::Part::Idle) >
         kLeastShare * coverage.all_ms();
}

std::string describe_coverage(const StepCoverage& coverage) {
  std::vector<std::string> phrases;
  for (const auto& [ms, what] : {std::pair(coverage.in_ops_ms, "in ops"),
                                 {coverage.between_ops_ms, "on the way from one op to the next"},
                                 {coverage.input_wait_ms, "waiting for input"},
                                 {coverage.unexplained_ms, "in longer gaps"}}) {
    if (ms > 0) phrases.push_back(format_percent(ms / coverage.all_ms()) + ' ' + what);
  }
  return join(phrases, ", ");
}

/// Empty unless the program generates text.
std::string describe_generation(const Profile& profile) {
  std::map<Phase, std::vector<double>> times;
  for (const auto& calls : profile.phases.generation()) {
    for (const Phases::Call& call : calls)
      times[call.phase].push_back(profile.trace.events.duration_ms[call.event]);
  }
  std::vector<std::string> phrases;
  for (const auto& [phase, ms] : times) {
    phrases.push_back(fmt::format("{}, {} of {} (median)", to_string(phase),
                                  counted(ms.size(), "call"), format_duration(*median(ms))));
  }
  return join(phrases, "; ");
}

void add_report_totals(const Profile& profile, const Report& report, Result& result) {
  const Steps& steps = profile.steps;
  const RunTotals& totals = report.totals;
  const bool has_steps = steps.count() > 0;
  result.totals = {{"total_ms", report.total_ms},
                   {"exec_calls", or_unknown(totals.exec_calls)},
                   {"exec_ms", or_unknown(totals.exec_ms)},
                   {"reorder_calls", or_unknown(totals.reorder_calls)},
                   {"reorder_ms", or_unknown(totals.reorder_ms)},
                   {"create_calls", or_unknown(totals.create_calls)},
                   {"create_ms", or_unknown(totals.create_ms)},
                   {"cache_hits", or_unknown(totals.cache_hits)},
                   {"cache_misses", or_unknown(totals.cache_misses)},
                   {"steps", or_unknown(totals.steps)},
                   {"step_ms", or_unknown(steps.steady_wall_ms())},
                   {"wall_ms", or_unknown(totals.wall_ms)},
                   {"outside_onednn_ms", or_unknown(totals.outside_onednn_ms)},
                   {"step_busy_ms", or_unknown(steps.steady_busy_ms())},
                   {"warmup_steps", known_if(has_steps, int64_t{steps.warmup_count()})},
                   {"step_source", known_if(has_steps, std::string(step_source_name(steps)))},
                   {"step_p99_ms", or_unknown(steps.steady_p99_ms())}};
  if (totals.device_ms) result.totals.emplace_back("device_ms", *totals.device_ms);
  if (profile.trace.is_summary()) return;
  result.totals.emplace_back("ukernel_calls", or_unknown(totals.ukernel_calls));
  result.totals.emplace_back("ukernel_ms", or_unknown(totals.ukernel_ms));
  result.totals.emplace_back("page_faults_per_step", or_unknown(totals.page_faults_per_step));
  result.totals.emplace_back("peak_rss_mb", or_unknown(profile.trace.facts.peak_rss_mb.only()));
  const StepCoverage coverage = report.coverage.value_or(StepCoverage());
  result.totals.emplace_back("between_ops_ms_per_step",
                             known_if(report.coverage.has_value(), coverage.between_ops_ms));
  result.totals.emplace_back("unexplained_ms_per_step",
                             known_if(report.coverage.has_value(), coverage.unexplained_ms));
  const RequestTimes requests = report.requests.value_or(RequestTimes());
  for (const auto& [key, ms] :
       {std::pair("request_ms", requests.median_ms),
        {"request_preparing_ms", requests.preparing_ms},
        {"request_model_ms", requests.model_ms},
        {"request_rest_ms",
         requests.between_calls_ms + requests.following_ms + requests.other_threads_ms},
        {"idle_ms", requests.idle_ms}})
    result.totals.emplace_back(key, known_if(report.requests.has_value(), ms));
  result.totals.emplace_back("cpu_busy_share", or_unknown(report.threads.busy_share));
  result.totals.emplace_back("spin_share", or_unknown(report.threads.spin_share));
  result.totals.emplace_back("cpu_wait_share", or_unknown(report.threads.wait_share));
  if (!report.threads.pools.empty())
    result.sections.push_back({"pools", "", pools_table(profile.trace, report.threads)});
}

Remarks report_remarks(const Profile& profile, const Report& report) {
  const Trace& trace = profile.trace;
  const RunTotals& totals = report.totals;
  if (trace.is_summary()) {
    return {
        extent_remark(profile),
        {"Time",
         format_duration(totals.summary_table_ms) +
             (totals.reorder_ms ? ", of which reorders " + format_duration(*totals.reorder_ms)
                                : "") +
             (totals.device_ms ? "; on the device " + format_duration(*totals.device_ms) : "")}};
  }
  if (trace.events.size() == 0) return {};
  Remarks remarks{
      extent_remark(profile),
      {report.split.is_per_step ? "Mean step" : "Time", describe_split(trace, report.split)}};
  if (report.requests)
    remarks.emplace(remarks.begin(), "Request", describe_requests(*report.requests));
  if (report.coverage && report.split.is_per_step && has_long_gaps(*report.coverage, report.split))
    remarks.emplace_back("Wall time", describe_coverage(*report.coverage));
  if (const std::string phases = describe_generation(profile); !phases.empty())
    remarks.emplace_back("Phases", phases);
  append(remarks, thread_remarks(trace, report.threads));
  if (trace.has_compute || trace.has_creations)
    remarks.emplace_back("Cache", describe_cache(trace, report.primitives));
  if (trace.ukernels && trace.ukernels->calls > 0 && trace.facts.source == Source::Recording) {
    remarks.emplace_back("Ukernels",
                         fmt::format("{} in the whole run, {} over all threads; they are no "
                                     "primitives, so that time counts as outside oneDNN",
                                     counted(static_cast<uint64_t>(trace.ukernels->calls), "call"),
                                     format_duration(trace.ukernels->total_ms)));
  }
  if (const auto peak_mb = trace.facts.peak_rss_mb.only()) {
    const auto& faults = totals.page_faults_per_step;
    remarks.emplace_back(
        "Memory",
        fmt::format("{:.0f} MB resident at the peak{}", *peak_mb,
                    faults ? fmt::format("; {:.0f} page faults a steady step", *faults) : ""));
  }
  std::string scope = report.selection.describe();
  if (totals.wall_ms) scope += fmt::format(" ({})", format_duration(*totals.wall_ms));
  if (report.selection.is_whole() && profile.steps.steady_count() > 0)
    scope += ", with warm-up unless --steps steady";
  remarks.emplace_back(
      "Table",
      scope + (report.rows_are_functions ? "; the time outside ops, sampled on every thread, in ms"
                                         : "; times in ms"));
  return remarks;
}

}  // namespace

std::string_view part_name(TimeSplit::Part part) {
  // In the order of TimeSplit::Part.
  constexpr std::array kNames{"compute",
                              "conversions",
                              "creation",
                              "outside oneDNN",
                              "recording paused",
                              "products",
                              "convolutions",
                              "attention",
                              "normalization",
                              "pooling",
                              "activations",
                              "other ops",
                              "Python and the framework",
                              "between ops",
                              "idle"};
  return kNames.at(static_cast<size_t>(part));
}

std::string headline(const Profile& profile, const Report& report) {
  const Steps& steps = profile.steps;
  if (!report.split.is_per_step) {
    const auto& wall_ms = report.totals.wall_ms;
    return fmt::format("{} {}in {}", format_duration(wall_ms.value_or(report.total_ms)),
                       wall_ms ? "" : "of logged work ", report.selection.describe());
  }
  if (report.requests && !report.selection.only) {
    return fmt::format("{} a request (mean; the median is {})",
                       format_duration(report.requests->mean_ms()),
                       format_duration(report.requests->median_ms));
  }
  // A mean over prefills and decodes would be like neither.
  if (const std::string phases = describe_generation(profile);
      !phases.empty() && !report.selection.only)
    return phases;
  const auto wall_ms = steps.steady_wall_ms();
  return fmt::format("{} {}a step (mean; the median is {})",
                     format_duration(steps.mean_steady_ms()), wall_ms ? "" : "of logged work ",
                     format_duration(wall_ms.value_or(steps.steady_busy_ms().value_or(0))));
}

Remarks request_remarks(const Profile& profile, const Report& report) {
  Remarks remarks;
  if (!report.requests) return remarks;
  remarks.emplace_back("Request", describe_requests(*report.requests));
  if (const std::string phases = describe_generation(profile); !phases.empty())
    remarks.emplace_back("Phases", phases);
  return remarks;
}

Result::Remark extent_remark(const Profile& profile) {
  if (!profile.trace.is_summary()) return {"Steps", describe_steps(profile)};
  return {"Source",
          profile.trace.facts.source.text() + ": totals, with no steps or events; times in ms"};
}

Table report_table(const Profile& profile, const Report& report) {
  Table table;
  for (const ReportField& field : report.fields)
    table.columns.push_back(column_for(profile, report, field));
  for (const ReportRow& row : report.rows) {
    Row& cells = table.rows.emplace_back();
    for (const ReportField& field : report.fields)
      cells.push_back(std::visit([](const auto& value) { return Value(value); }, field.of(row)));
  }
  return table;
}

Result report_result(const Profile& profile, const Report& report) {
  Result result = start_result(profile);
  result.warnings.insert(result.warnings.end(), report.warnings.begin(), report.warnings.end());
  result.table = report_table(profile, report);
  add_report_totals(profile, report, result);
  append(result.summary, report_remarks(profile, report));
  if (report.leads_with_work_outside_ops)
    result.footer.emplace_back("Hint", "--by op,primitive shows what ran outside any op");
  return result;
}

}  // namespace opscope::present
