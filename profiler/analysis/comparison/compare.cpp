#include "profiler/analysis/comparison/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "profiler/analysis/common/costs.hpp"
#include "profiler/analysis/common/name_filter.hpp"
#include "profiler/analysis/common/requests.hpp"
#include "profiler/analysis/comparison/alignment.hpp"
#include "profiler/analysis/comparison/causes.hpp"
#include "profiler/analysis/comparison/ratio_test.hpp"
#include "profiler/analysis/report/report_rows.hpp"
#include "traces/frameworks/frameworks.hpp"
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

/// A row that has not changed has no cause. Untested, only what was counted is beyond noise.
bool is_shown(const RowCause& cause, Verdict verdict) {
  using enum RowCause::Movement;
  const bool rests_on_times = cause.kind == RowCause::Kind::Reorders &&
                              (cause.movement == Grew || cause.movement == Shrank);
  return verdict != Verdict::Same && !(verdict == Verdict::Untested && rests_on_times);
}

double steps_at_once(const Runs& runs) {
  double summed_ms = 0, covered_ms = 0;
  for (const Profile* run : runs) {
    int64_t until_ns = INT64_MIN;
    for (const Step& step : run->steps.all()) {
      if (!step.steady || step.lane != 0) continue;
      summed_ms += step.wall_ms();
      covered_ms += to_ms(std::max<int64_t>(step.end_ns - std::max(step.start_ns, until_ns), 0));
      until_ns = std::max(until_ns, step.end_ns);
    }
  }
  return covered_ms > 0 ? summed_ms / covered_ms : 1;
}

Comparison::Side describe_side(const Runs& runs, const SideOfRow& everything) {
  Comparison::Side side{
      .runs = runs.size(), .reorder_ms = everything.reorder_ms, .create_ms = everything.create_ms};
  for (const Profile* run : runs) {
    side.facts.add(run->trace.facts);
    for (const std::string& warning : run->trace.warnings) {
      if (std::ranges::count(side.warnings, warning) == 0) side.warnings.push_back(warning);
    }
  }
  side.input = mean_input(runs.front()->trace);
  side.steps_at_once = steps_at_once(runs);
  side.facts.date = side.facts.pair = {};
  side.facts.file = runs.front()->trace.facts.file;
  const double unknown_ms = everything.reorder_ms_by_role[static_cast<size_t>(Role::Unknown)];
  for (const Role role : {Role::Weights, Role::Activation, Role::Gradient}) {
    if (everything.knows_roles && 2 * unknown_ms <= everything.reorder_ms.value_or(0))
      side.reorder_ms_by_role[role] = everything.reorder_ms_by_role[static_cast<size_t>(role)];
  }
  return side;
}

/// Nothing if any run lacks the measure.
std::optional<Judgement> judge_runs(const std::array<Runs, 2>& sides, bool paired,
                                    Stopping stopping,
                                    std::optional<double> (*measure_ms)(const Profile&)) {
  std::array<std::vector<double>, 2> times;
  for (size_t side = 0; side < 2; ++side) {
    for (const Profile* run : sides[side]) {
      const auto ms = run->trace.is_summary() ? std::nullopt : measure_ms(*run);
      if (!ms) return std::nullopt;
      times[side].push_back(*ms);
    }
  }
  return judge(times[0], times[1], paired, 1, stopping);
}

/// A few slow steps move the mean.
std::optional<double> median_step_ms(const Profile& run) { return run.steps.steady_wall_ms(); }

/// Totals leave out the time outside ops.
std::optional<double> whole_run_ms(const Profile& run) { return overview(run, {}).wall_ms; }

/// A step may hold idle time, and a server's step lacks the work around its call.
std::optional<double> mean_request_ms(const Profile& run) {
  const auto requests = request_times(run);
  return requests ? std::optional(requests->mean_ms()) : std::nullopt;
}

ChangeSplit split_of(const AlignedRow& row) {
  const auto& [before, after] = row.sides;
  const auto change = [&](std::optional<double> SideOfRow::* part) {
    return before.*part && after.*part ? std::optional(*(after.*part) - *(before.*part))
                                       : std::nullopt;
  };
  ChangeSplit split{{}, change(&SideOfRow::conversion_ms), change(&SideOfRow::creation_ms)};
  if (!row.is_work || (!split.conversions_ms && !split.creation_ms)) return {};
  split.compute_ms = mean(after.run_ms) - mean(before.run_ms) - split.conversions_ms.value_or(0) -
                     split.creation_ms.value_or(0);
  return split;
}

std::optional<Replacement> replacement_in(const AlignedRow& row) {
  const auto& [before, after] = row.sides;
  if (before.op_names.size() != 1) return std::nullopt;
  const std::string& old_name = *before.op_names.begin();
  constexpr auto kWeights = static_cast<size_t>(Role::Weights);
  Replacement replacement{{after.op_names.begin(), after.op_names.end()}};
  replacement.is_partial = std::erase(replacement.names, old_name) > 0;
  replacement.is_packed = !after.kinds.empty() && before.reorder_ms_by_role[kWeights] > 0 &&
                          after.reorder_ms_by_role[kWeights] == 0;
  replacement.op_class = meaning_of(old_name).op_class;
  return replacement.names.empty() ? std::nullopt : std::optional(replacement);
}

}  // namespace

Judgement judge(const std::vector<double>& before, const std::vector<double>& after, bool paired,
                size_t tests, Stopping stopping) {
  Judgement judgement{mean(before), mean(after)};
  if (std::min(before.size(), after.size()) >= kFewestTestedRuns)
    judgement.test = test_ratio(before, after, paired, tests, stopping);
  if (judgement.test) {
    judgement.verdict = judgement.test->p_value >= kSignificance   ? Verdict::Same
                        : judgement.before_ms > judgement.after_ms ? Verdict::Faster
                                                                   : Verdict::Slower;
  }
  return judgement;
}

Comparison compare(const Runs& before, const Runs& after, const CompareOptions& options) {
  return compare(before, after, align({before, after}, options.keys, options.depth), options);
}

Comparison compare(const Runs& before, const Runs& after, Alignment aligned,
                   const CompareOptions& options) {
  const std::array sides{before, after};
  const bool paired = are_paired(before, after);
  const AlignedRow everything = summed(aligned.rows, sides, "");
  const NameFilter filter(options.filter);
  std::erase_if(aligned.rows, [&](const AlignedRow& row) {
    return !filter.matches(join(row.names, " / ")) &&
           std::ranges::none_of(row.sides[1].op_names,
                                [&](const std::string& name) { return filter.matches(name); });
  });
  std::ranges::stable_sort(aligned.rows, std::greater(), [](const AlignedRow& row) {
    return std::abs(mean(row.sides[1].run_ms) - mean(row.sides[0].run_ms));
  });

  Comparison result{describe_side(before, everything.sides[0]),
                    describe_side(after, everything.sides[1]), aligned.keys, aligned.is_per_step,
                    std::min(before.size(), after.size()) >= kFewestTestedRuns};
  const auto tests =
      static_cast<size_t>(std::ranges::count_if(aligned.rows, [](const AlignedRow& row) {
        return row.sides[0].is_present && row.sides[1].is_present;
      }));
  const auto add = [&](const AlignedRow& row, std::vector<RowCause> causes) {
    const auto& [first, second] = row.sides;
    Judgement judgement =
        judge(first.run_ms, second.run_ms, paired, std::max<size_t>(tests, 1), options.stopping);
    if (!first.is_present || !second.is_present)
      judgement.verdict = first.is_present ? Verdict::Removed : Verdict::New;
    std::erase_if(causes,
                  [&](const RowCause& cause) { return !is_shown(cause, judgement.verdict); });
    result.rows.push_back({row.names, row.is_work ? first.calls : std::nullopt,
                           row.is_work ? second.calls : std::nullopt, judgement, std::move(causes),
                           split_of(row)});
  };
  const std::span<const AlignedRow> rows = aligned.rows;
  const size_t listed = options.top == 0 ? rows.size() : std::min(options.top, rows.size());
  for (const AlignedRow& row : rows.first(listed)) {
    add(row, causes_of(row, everything));
    result.rows.back().replacement = replacement_in(row);
  }
  if (listed < rows.size()) {
    add(summed(rows.subspan(listed), sides, others_name(rows.size() - listed)), {});
    if (!std::ranges::all_of(rows.subspan(listed), &AlignedRow::is_work))
      result.rows.back().split = {};
  }

  const AlignedRow all = summed(rows, sides, "");
  result.total = judge(all.sides[0].run_ms, all.sides[1].run_ms, paired, 1, options.stopping);
  if (aligned.is_per_step) {
    result.wall = judge_runs(sides, paired, options.stopping, median_step_ms);
    result.request = judge_runs(sides, paired, options.stopping, mean_request_ms);
  } else {
    result.run_wall = judge_runs(sides, paired, options.stopping, whole_run_ms);
  }
  result.step_mismatch = aligned.step_mismatch;
  const std::string sources[]{result.before.facts.source.text(), result.after.facts.source.text()};
  if (sources[0] != sources[1]) {
    result.warnings.push_back(fmt::format(
        "the sides come from different sources ({}; {}), whose rows may not mean the same",
        sources[0], sources[1]));
  }
  if (aligned.is_per_step && may_differ_in_batch(*before.front(), *after.front())) {
    result.warnings.push_back(fmt::format(
        "one side has {} and the other {}, of unknown sizes. If the batch has changed, record both "
        "with --shapes, and whole runs will be compared",
        counted(before.front()->steps.count(), "step"), after.front()->steps.count()));
  }
  if (aligned.rows.empty() && !options.filter.empty())
    result.warnings.push_back(no_match_warning(options.filter));
  result.is_whole_step = aligned.adds_up_to_step && options.filter.empty();
  std::erase_if(aligned.rows, [](const AlignedRow& row) { return !row.is_work; });
  const AlignedRow work = summed(aligned.rows, sides, "");
  result.work = judge(work.sides[0].run_ms, work.sides[1].run_ms, paired, 1, options.stopping);
  return result;
}

}  // namespace opscope
