#include "profiler/analysis/comparison/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "profiler/analysis/common/name_filter.hpp"
#include "profiler/analysis/comparison/alignment.hpp"
#include "profiler/analysis/comparison/causes.hpp"
#include "profiler/analysis/comparison/ratio_test.hpp"
#include "profiler/analysis/report/report_rows.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

using namespace comparison;

/// `ab` marks the two runs that it made back to back.
bool are_paired(const Runs& before, const Runs& after) {
  return std::ranges::equal(before, after, [](const Profile* a, const Profile* b) {
    return a->trace.facts.pair && a->trace.facts.pair.text() == b->trace.facts.pair.text();
  });
}

struct Judgement {
  double before_ms, after_ms;
  std::optional<RatioTest> test;
  std::string verdict;

  Value speedup() const { return known_if(before_ms > 0 && after_ms > 0, before_ms / after_ms); }
  Value low() const { return test ? Value(test->low) : Value(); }
  Value high() const { return test ? Value(test->high) : Value(); }
  Value p_value() const { return test ? Value(test->p_value) : Value(); }

  std::string describe() const {
    std::string text =
        fmt::format("{} to {}", format_duration(before_ms), format_duration(after_ms));
    if (const auto factor = as_number(speedup()))
      text += fmt::format(", a speed-up of {:.2f}x", *factor);
    if (test) text += fmt::format(" (99% interval {:.2f} to {:.2f})", test->low, test->high);
    return text + ": " + verdict;
  }
};

Judgement judge(const std::vector<double>& before, const std::vector<double>& after, bool paired,
                size_t tests) {
  Judgement judgement{mean(before), mean(after), std::nullopt, "untested"};
  if (std::min(before.size(), after.size()) >= kFewestTestedRuns)
    judgement.test = test_ratio(before, after, paired, tests);
  if (judgement.test) {
    judgement.verdict = judgement.test->p_value >= kSignificance   ? "same"
                        : judgement.before_ms > judgement.after_ms ? "faster"
                                                                   : "slower";
  }
  return judgement;
}

std::vector<Column> columns_for(const std::vector<GroupKey>& keys, bool is_tested) {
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
  return columns;
}

Row row_of(const AlignedRow& row, Judgement judgement, const std::string& cause, size_t key_count) {
  if (!row.sides[0].is_present || !row.sides[1].is_present)
    judgement.verdict = row.sides[0].is_present ? "removed" : "new";
  Row cells{join(row.names, " / "),
            or_unknown(row.sides[0].calls),
            or_unknown(row.sides[1].calls),
            judgement.before_ms,
            judgement.after_ms,
            judgement.after_ms - judgement.before_ms,
            judgement.speedup(),
            judgement.low(),
            judgement.high(),
            judgement.p_value(),
            judgement.verdict,
            text_or_unknown(cause)};
  for (size_t i = 0; key_count > 1 && i < key_count; ++i)
    cells.push_back(row.names.size() == key_count ? Value(row.names[i]) : Value());
  return cells;
}

void describe_sides(const std::array<Runs, 2>& sides, Result& result) {
  std::array<Facts, 2> facts;
  for (size_t side = 0; side < 2; ++side) {
    for (const Profile* run : sides[side]) {
      facts[side].add(run->trace.facts);
      for (const std::string& warning : run->trace.warnings) {
        const std::string text = (side == 0 ? "before: " : "after: ") + warning;
        if (std::ranges::find(result.warnings, text) == result.warnings.end())
          result.warnings.push_back(text);
      }
    }
    facts[side].date = facts[side].pair = {};
    facts[side].file = sides[side].front()->trace.facts.file;
    for (const auto& [key, text] : Environment(facts[side]).flattened())
      result.environment.set((side == 0 ? "before." : "after.") + key, text);
    result.summary.emplace_back(
        side == 0 ? "Before" : "After",
        fmt::format(
            "{} ({})",
            shortened(
                printable((facts[side].command ? facts[side].command : facts[side].file).text()),
                160),
            counted(sides[side].size(), "run")));
  }
  std::vector<std::string> differences;
  const auto note = [&](std::string_view name, const std::string& a, const std::string& b,
                        bool absence_counts) {
    if (a == b || (!absence_counts && (a.empty() || b.empty()))) return;
    differences.push_back(printable(
        fmt::format("{} {} to {}", name, a.empty() ? "unset" : a, b.empty() ? "unset" : b)));
  };
  auto& [before, after] = facts;
  note("oneDNN", before.onednn_version.text(), after.onednn_version.text(), false);
  note("ISA", before.isa.text(), after.isa.text(), false);
  note("threads", before.threads.text(), after.threads.text(), false);
  note("CPU", before.cpu.text(), after.cpu.text(), false);
  note("framework", before.framework.text(), after.framework.text(), false);
  const bool both_recorded = before.source.text() == after.source.text();
  for (const auto& [name, value] : after.variables) before.variables[name];
  for (const auto& [name, value] : before.variables)
    note(name, value.text(), after.variables[name].text(), both_recorded);
  if (!differences.empty()) result.summary.emplace_back("Differs", join(differences, "; "));
  result.environment.set("differences", join(differences, "; "));
  if (!both_recorded) {
    result.warnings.push_back(fmt::format(
        "the sides come from different sources ({}; {}), whose rows may not mean the same",
        before.source.text(), after.source.text()));
  }
}

/// The rows leave out idle time, and for a log all work outside oneDNN, so the clock is judged too.
std::optional<Judgement> judge_wall_time(const std::array<Runs, 2>& sides, bool paired) {
  std::array<std::vector<double>, 2> times;
  for (size_t side = 0; side < 2; ++side) {
    for (const Profile* run : sides[side]) {
      const auto ms = run->steps.steady_wall_ms();
      if (!ms) return std::nullopt;
      times[side].push_back(*ms);
    }
  }
  return judge(times[0], times[1], paired, 1);
}

void warn_of_time_without_rows(const std::array<Runs, 2>& sides, const Judgement& total,
                               Result& result) {
  constexpr double kNoticeable = 0.05;
  std::array<double, 2> wall_ms{};  // means, as the rows are
  for (size_t side = 0; side < 2; ++side) {
    for (const Profile* run : sides[side])
      wall_ms[side] += run->steps.mean_steady_ms() / static_cast<double>(sides[side].size());
  }
  const double unlisted_ms = wall_ms[1] - wall_ms[0] - (total.after_ms - total.before_ms);
  if (std::abs(unlisted_ms) <= kNoticeable * wall_ms[0]) return;
  result.warnings.push_back(
      fmt::format("the wall time of a step {} {} more than the rows show: in idle time, in work "
                  "that has no row, "
                  "or in how threads overlap",
                  unlisted_ms > 0 ? "lost" : "gained", format_duration(std::abs(unlisted_ms))));
}

}  // namespace

Result compare(const Runs& before, const Runs& after, const CompareOptions& options) {
  return compare(before, after, align({before, after}, options.keys), options);
}

Result compare(const Runs& before, const Runs& after, Alignment aligned,
               const CompareOptions& options) {
  const std::array sides{before, after};
  const bool paired = are_paired(before, after);
  const bool is_tested = std::min(before.size(), after.size()) >= kFewestTestedRuns;
  const AlignedRow everything = summed(aligned.rows, sides, "");
  const NameFilter filter(options.filter);
  std::erase_if(aligned.rows,
                [&](const AlignedRow& row) { return !filter.matches(join(row.names, " / ")); });
  std::ranges::stable_sort(aligned.rows, std::greater(), [](const AlignedRow& row) {
    return std::abs(mean(row.sides[1].run_ms) - mean(row.sides[0].run_ms));
  });

  Result result;
  result.table.columns = columns_for(aligned.keys, is_tested);
  const auto tests =
      static_cast<size_t>(std::ranges::count_if(aligned.rows, [](const AlignedRow& row) {
        return row.sides[0].is_present && row.sides[1].is_present;
      }));
  const auto add = [&](const AlignedRow& row, const std::string& cause) {
    result.table.rows.push_back(row_of(
        row, judge(row.sides[0].run_ms, row.sides[1].run_ms, paired, std::max<size_t>(tests, 1)),
        cause, aligned.keys.size()));
  };
  const std::span<const AlignedRow> rows = aligned.rows;
  const size_t listed = options.top == 0 ? rows.size() : std::min(options.top, rows.size());
  for (const AlignedRow& row : rows.first(listed)) add(row, cause_of(row, everything));
  if (listed < rows.size())
    add(summed(rows.subspan(listed), sides, others_name(rows.size() - listed)), "");

  const AlignedRow all = summed(rows, sides, "");
  const Judgement total = judge(all.sides[0].run_ms, all.sides[1].run_ms, paired, 1);
  const auto wall = aligned.is_per_step ? judge_wall_time(sides, paired) : std::nullopt;
  std::vector<std::string> key_names;
  for (const GroupKey key : aligned.keys) key_names.emplace_back(info(key).name);
  result.totals = {{"before_ms", total.before_ms},
                   {"after_ms", total.after_ms},
                   {"speedup", total.speedup()},
                   {"verdict", total.verdict},
                   {"speedup_low", total.low()},
                   {"speedup_high", total.high()},
                   {"p_value", total.p_value()},
                   {"basis", std::string(aligned.is_per_step ? "step" : "total")},
                   {"before_runs", std::ssize(before)},
                   {"after_runs", std::ssize(after)},
                   {"before_step_ms", wall ? Value(wall->before_ms) : Value()},
                   {"after_step_ms", wall ? Value(wall->after_ms) : Value()},
                   {"step_verdict", wall ? Value(wall->verdict) : Value()},
                   {"by", join(key_names, ",")}};
  describe_sides(sides, result);
  result.summary.emplace_back("Total", total.describe());
  if (wall) result.summary.emplace_back("Wall time", "the median step, " + wall->describe());
  for (auto& remark : describe_overheads(everything)) result.summary.push_back(std::move(remark));
  result.summary.emplace_back(
      "Table",
      std::string(aligned.is_per_step ? "ms per steady step"
                  : std::ranges::count(aligned.keys, GroupKey::Step) > 0
                      ? "total ms"
                      : "total ms, since not every input has steady steps") +
          (is_tested ? "; tested at the 1% level"
                     : fmt::format("; a verdict needs {} runs a side, as from `opscope ab`",
                                   kFewestTestedRuns)));
  if (wall && options.filter.empty()) warn_of_time_without_rows(sides, total, result);
  if (aligned.rows.empty() && !options.filter.empty())
    result.warnings.push_back(no_match_warning(options.filter));
  return result;
}

}  // namespace opscope
