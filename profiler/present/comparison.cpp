#include "profiler/present/comparison.hpp"

#include <fmt/core.h>

#include <array>

#include <utility>
#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

std::string causes_text(const std::vector<RowCause>& causes) {
  constexpr std::array kKinds{"moved off oneDNN", "moved onto oneDNN", "implementation",
                              "layout",           "data type",         "fusion",
                              "call count",       "reorders",          "cache misses"};
  constexpr std::array kMovements{" new", " gone", " grew", " shrank"};
  std::vector<std::string> phrases;
  for (const auto& [kind, movement, role] : causes) {
    std::string& phrase = phrases.emplace_back();
    if (role != Role::Unknown)
      phrase = fmt::format("{} ", role == Role::Weights ? "weight" : to_string(role));
    phrase += kKinds.at(static_cast<size_t>(kind));
    if (kind == RowCause::Kind::Reorders) phrase += kMovements.at(static_cast<size_t>(movement));
  }
  return join(phrases, ", ");
}

Value tested(const Judgement& judgement, double comparison::RatioTest::* figure) {
  return judgement.test ? Value(*judgement.test.*figure) : Value();
}

std::vector<Column> columns_for(const Comparison& comparison) {
  const auto& keys = comparison.keys;
  const bool is_tested = comparison.is_tested;
  std::vector<Column> columns{{"event", "Event"},
                              {"before_calls", "", Unit::Number},
                              {"after_calls", "", Unit::Number},
                              {"before_ms", "Before", Unit::Milliseconds},
                              {"after_ms", "After", Unit::Milliseconds},
                              {"delta_ms", "Delta", Unit::Change},
                              {"speedup", "Speed-up", Unit::Factor},
                              {"speedup_low", is_tested ? "Low" : "", Unit::Factor, 1},
                              {"speedup_high", is_tested ? "High" : "", Unit::Factor, 1},
                              {"p_value", "", Unit::Number},
                              {"verdict", "Verdict"},
                              {"cause", "Cause"}};
  for (size_t i = 0; keys.size() > 1 && i < keys.size(); ++i)
    columns.push_back({std::string(info(keys[i]).name), ""});
  const bool is_split = std::ranges::any_of(comparison.rows, [](const ComparedRow& row) {
    return row.split.conversions_ms.value_or(0) != 0 || row.split.creation_ms.value_or(0) != 0;
  });
  columns.insert(
      columns.end(),
      {{"compute_delta_ms", is_split ? "Compute" : "", Unit::Change, 0, "speedup"},
       {"conversions_delta_ms", is_split ? "Conversions" : "", Unit::Change, 0, "speedup"},
       {"creation_delta_ms", is_split ? "Creation" : "", Unit::Change, 0, "speedup"},
       {"replaced_by", ""}});
  return columns;
}

/// A terminal has no room for these beside the causes, so they get a table of their own.
void move_split_to_section(Result& result) {
  constexpr size_t kListedRows = 10;
  Table& table = result.table;
  Table split;
  for (const char* key :
       {"event", "delta_ms", "compute_delta_ms", "conversions_delta_ms", "creation_delta_ms"}) {
    Column& column = table.columns[table.find(key).value()];
    if (column.title.empty()) return;
    split.columns.push_back(
        {key, column.shown_before.empty() ? column.title : std::exchange(column.title, ""),
         column.unit});
  }
  for (size_t row = 0; row < table.rows.size() && split.rows.size() < kListedRows; ++row) {
    if (!as_number(table.at(row, "compute_delta_ms"))) continue;
    Row& cells = split.rows.emplace_back();
    for (const Column& column : split.columns) cells.push_back(table.at(row, column.key));
  }
  result.sections.push_back(
      {"largest_changes", "How the largest changes divide", std::move(split)});
}

bool is_near(double a, double b) {
  constexpr double kFactor = 1.05;
  return std::max(a, b) <= kFactor * std::min(a, b);
}

/// It would then only repeat the headline.
bool is_like_the_step(const Judgement& request, const Judgement& step) {
  return is_near(request.before_ms, step.before_ms) && is_near(request.after_ms, step.after_ms) &&
         request.verdict == step.verdict;
}

std::string facts_differences(Facts before, Facts after) {
  std::vector<std::string> differences;
  const auto note = [&](std::string_view name, const std::string& a, const std::string& b,
                        bool absence_counts) {
    if (a == b || (!absence_counts && (a.empty() || b.empty()))) return;
    differences.push_back(printable(
        fmt::format("{} {} to {}", name, a.empty() ? "unset" : a, b.empty() ? "unset" : b)));
  };
  note("oneDNN", before.onednn_version.text(), after.onednn_version.text(), false);
  note("ISA", before.isa.text(), after.isa.text(), false);
  note("threads", join(before.threads.texts(), " or "), join(after.threads.texts(), " or "), false);
  note("CPU", before.cpu.text(), after.cpu.text(), false);
  note("framework", before.framework.text(), after.framework.text(), false);
  const bool both_recorded = before.source.text() == after.source.text();
  for (const auto& [name, value] : after.variables) before.variables[name];
  for (const auto& [name, value] : before.variables)
    note(name, value.text(), after.variables[name].text(), both_recorded);
  return join(differences, "; ");
}

std::string differences_text(const Comparison& comparison) {
  std::vector differences{facts_differences(comparison.before.facts, comparison.after.facts)};
  const auto &before = comparison.before.input, &after = comparison.after.input;
  for (const auto& [name, size] : {std::pair("batch", &comparison::InputSize::batch),
                                   {"tokens in a row", &comparison::InputSize::tokens}}) {
    if (before && after && !is_near(*before.*size, *after.*size))
      differences.push_back(fmt::format("{} {:.4g} to {:.4g}", name, *before.*size, *after.*size));
  }
  std::erase(differences, "");
  return join(differences, "; ");
}

}  // namespace

std::string verdict_name(Verdict verdict) {
  constexpr std::array kNames{"untested", "same", "faster", "slower", "new", "removed"};
  return kNames.at(static_cast<size_t>(verdict));
}

std::string describe_judgement(const Judgement& judgement) {
  std::string text = fmt::format("{} to {}", format_duration(judgement.before_ms),
                                 format_duration(judgement.after_ms));
  if (const auto factor = judgement.speedup())
    text += *factor > 1 && judgement.verdict != Verdict::Same
                ? fmt::format(", a speed-up of {:.2f}x", *factor)
                : fmt::format(", {:.2f}x the speed", *factor);
  if (const auto& test = judgement.test)
    text += fmt::format(" (99% interval {:.2f} to {:.2f})", test->low, test->high);
  return text + ": " + verdict_name(judgement.verdict);
}

std::string row_name(const ComparedRow& row) {
  const std::string name = join(row.names, " / ");
  if (!row.replacement) return name;
  const Replacement& now = *row.replacement;
  const char* packed =
      now.op_class == OpClass::Convolution ? "a packed convolution" : "a packed product";
  return fmt::format("{}, {}now {}", name, now.is_partial ? "partly " : "",
                     now.is_packed ? packed : join(now.names, " and "));
}

Result::Remark comparison_headline(const Comparison& comparison) {
  return {comparison.is_whole_step ? "Step" : "Total", describe_judgement(comparison.total)};
}

std::string bar_name(const Comparison& comparison, const Waterfall::Bar& bar) {
  return bar.row != nullptr ? row_name(*bar.row)
                            : comparison_headline(comparison).first +
                                  (bar.kind == Waterfall::Kind::Before ? " before" : " after");
}

std::string bar_value(const Waterfall::Bar& bar) {
  constexpr std::array kSigns{"", "", "−", "+"};
  return (bar.length_ms > 0 ? kSigns.at(static_cast<size_t>(bar.kind)) : "") +
         format_duration(bar.length_ms);
}

Remarks sides_remarks(const Comparison& comparison) {
  const auto describe = [](const Comparison::Side& side) {
    const Facts& facts = side.facts;
    return fmt::format(
        "{} ({})",
        shortened(printable(facts.command ? facts.command.text() : facts.file.text()), 160),
        counted(side.runs, "run"));
  };
  Remarks remarks{{"Before", describe(comparison.before)}, {"After", describe(comparison.after)}};
  const std::string differences = differences_text(comparison);
  if (!differences.empty()) remarks.emplace_back("Differs", differences);
  return remarks;
}

Remarks overhead_remarks(const Comparison& comparison) {
  const Comparison::Side &before = comparison.before, &after = comparison.after;
  const auto change = [](double from, double to) {
    return fmt::format("{} to {}", format_duration(from), format_duration(to));
  };
  Remarks remarks;
  if (comparison.wall)
    remarks.emplace_back("Wall time", "the median step, " + describe_judgement(*comparison.wall));
  if (comparison.request && !is_like_the_step(*comparison.request, comparison.total))
    remarks.emplace_back("Request", describe_judgement(*comparison.request));
  constexpr double kOverlapping = 1.1;
  if (comparison.is_whole_step &&
      std::max(before.steps_at_once, after.steps_at_once) > kOverlapping) {
    remarks.emplace_back(
        "At once",
        fmt::format("{:.1f} to {:.1f} steps, so {:.1f} to {:.1f} are done in a busy second",
                    before.steps_at_once, after.steps_at_once,
                    1000 * before.steps_at_once / comparison.total.before_ms,
                    1000 * after.steps_at_once / comparison.total.after_ms));
  }
  if (comparison.is_whole_step)
    remarks.emplace_back(
        std::ranges::any_of(comparison.keys, [](GroupKey key) { return info(key).of_primitive; })
            ? "In oneDNN"
            : "In ops",
        change(comparison.work.before_ms, comparison.work.after_ms));
  if (comparison.run_wall)
    remarks.emplace_back("Wall time", "the whole run, " + describe_judgement(*comparison.run_wall));
  if (before.reorder_ms && after.reorder_ms && *before.reorder_ms + *after.reorder_ms > 0) {
    std::string text = change(*before.reorder_ms, *after.reorder_ms);
    for (const auto& [role, from] : before.reorder_ms_by_role) {
      const auto to = after.reorder_ms_by_role.find(role);
      if (to != after.reorder_ms_by_role.end() && from + to->second > 0)
        text += fmt::format("; {} {}", to_string(role), change(from, to->second));
    }
    remarks.emplace_back("Reorders", text);
  }
  if (before.create_ms && after.create_ms && *before.create_ms + *after.create_ms > 0)
    remarks.emplace_back("Creation", change(*before.create_ms, *after.create_ms));
  return remarks;
}

std::string describe_basis(const Comparison& comparison) {
  const bool is_by_step = std::ranges::count(comparison.keys, GroupKey::Step) > 0;
  return std::string(comparison.is_per_step ? "ms per steady step (mean)"
                     : is_by_step           ? "total ms"
                     : comparison.step_mismatch
                         ? "total ms, since the steps are not the same unit of work"
                         : "total ms, since not every input has steady steps") +
         (comparison.is_tested
              ? "; tested at the 1% level"
              : fmt::format("; a verdict needs {} runs a side, as from `opscope ab`",
                            kFewestTestedRuns));
}

std::vector<std::string> comparison_warnings(const Comparison& comparison) {
  std::vector<std::string> warnings;
  for (const std::string& warning : comparison.before.warnings)
    warnings.push_back("before: " + warning);
  for (const std::string& warning : comparison.after.warnings)
    warnings.push_back("after: " + warning);
  warnings.insert(warnings.end(), comparison.warnings.begin(), comparison.warnings.end());
  if (const auto& mismatch = comparison.step_mismatch) {
    warnings.push_back(fmt::format(
        "whole runs were compared, because the steps are not the same unit of work: one run has {} "
        "and another {}, and a step of one runs {:.1f} times the {}",
        counted(mismatch->first_steps, "step"), with_thousands(mismatch->second_steps),
        mismatch->work_factor,
        mismatch->is_in_size
            ? "work of the other's, as with a larger batch. Give both the same inputs in all"
            : "ops of the other's. Record both with the same flags, or mark the steps"));
  }
  return warnings;
}

Table comparison_table(const Comparison& comparison) {
  using comparison::RatioTest;
  const size_t key_count = comparison.keys.size();
  Table table{columns_for(comparison)};
  for (const ComparedRow& row : comparison.rows) {
    const auto& [names, before_calls, after_calls, judgement, causes, split, replacement] = row;
    Row& cells = table.rows.emplace_back(
        Row{row_name(row), or_unknown(before_calls), or_unknown(after_calls), judgement.before_ms,
            judgement.after_ms, judgement.after_ms - judgement.before_ms,
            or_unknown(judgement.speedup()), tested(judgement, &RatioTest::low),
            tested(judgement, &RatioTest::high), tested(judgement, &RatioTest::p_value),
            verdict_name(judgement.verdict), text_or_unknown(causes_text(causes))});
    for (size_t i = 0; key_count > 1 && i < key_count; ++i)
      cells.push_back(names.size() == key_count ? Value(names[i]) : Value());
    cells.insert(cells.end(), {or_unknown(split.compute_ms), or_unknown(split.conversions_ms),
                               or_unknown(split.creation_ms),
                               replacement ? Value(join(replacement->names, ", ")) : Value()});
  }
  return table;
}

Result comparison_result(const Comparison& comparison) {
  using comparison::RatioTest;
  Result result{.table = comparison_table(comparison),
                .warnings = comparison_warnings(comparison),
                .summary = sides_remarks(comparison)};
  for (const auto& [key, text] : Environment(comparison.before.facts).flattened())
    result.environment.facts.emplace_back("before." + key, text);
  for (const auto& [key, text] : Environment(comparison.after.facts).flattened())
    result.environment.facts.emplace_back("after." + key, text);
  result.environment.set("differences", differences_text(comparison));
  const Judgement& total = comparison.total;
  const auto &wall = comparison.wall, &request = comparison.request;
  std::vector<std::string> key_names;
  for (const GroupKey key : comparison.keys) key_names.emplace_back(info(key).name);
  result.totals = {{"before_ms", total.before_ms},
                   {"after_ms", total.after_ms},
                   {"speedup", or_unknown(total.speedup())},
                   {"verdict", verdict_name(total.verdict)},
                   {"speedup_low", tested(total, &RatioTest::low)},
                   {"speedup_high", tested(total, &RatioTest::high)},
                   {"p_value", tested(total, &RatioTest::p_value)},
                   {"basis", comparison.is_per_step ? "step" : "total"},
                   {"before_runs", static_cast<int64_t>(comparison.before.runs)},
                   {"after_runs", static_cast<int64_t>(comparison.after.runs)},
                   {"before_step_ms", wall ? Value(wall->before_ms) : Value()},
                   {"after_step_ms", wall ? Value(wall->after_ms) : Value()},
                   {"step_verdict", wall ? Value(verdict_name(wall->verdict)) : Value()},
                   {"by", join(key_names, ",")},
                   {"before_ops_ms", comparison.work.before_ms},
                   {"after_ops_ms", comparison.work.after_ms},
                   {"ops_speedup", or_unknown(comparison.work.speedup())},
                   {"before_request_ms", request ? Value(request->before_ms) : Value()},
                   {"after_request_ms", request ? Value(request->after_ms) : Value()},
                   {"request_verdict", request ? Value(verdict_name(request->verdict)) : Value()}};
  move_split_to_section(result);
  result.summary.push_back(comparison_headline(comparison));
  append(result.summary, overhead_remarks(comparison));
  result.summary.emplace_back("Table", describe_basis(comparison));
  return result;
}

}  // namespace opscope::present
