#include "profiler/cli/comparing.hpp"

#include <deque>
#include <filesystem>
#include <set>

#include "profiler/cli/command.hpp"
#include "profiler/cli/trace_options.hpp"
#include "profiler/present/comparison.hpp"
#include "traces/importers/load.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {

Options comparison_options() {
  return Options{{"by", "KEY,...",
                  "align rows by " + group_key_names() +
                      " (default: op, or primitive where a side has no ops)"},
                 {"top", "N", "list the N largest changes, and sum the rest in one row"},
                 {"filter", "PATTERN",
                  "keep rows whose name holds this text or matches this regular expression"},
                 {"fail-if-slower", "PERCENT",
                  "exit 1 if the wall time or the total is significantly slower, and by more than "
                  "this (such as 5%); 2 if there are too few runs to tell"}} +
         step_options() + format_options();
}

Runs load_runs(const std::vector<std::string>& paths, const StepOptions& steps,
               std::deque<Profile>& owner) {
  Runs runs;
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    if (std::error_code ignored;
        !seen.insert(std::filesystem::weakly_canonical(path, ignored)).second && !ignored) {
      throw Error("{} is given twice on one side, and would count as two runs", path);
    }
    Trace trace = load_trace(path);
    trace.facts.file.set(path);
    runs.push_back(in_context(path, [&] { return &owner.emplace_back(std::move(trace), steps); }));
  }
  return runs;
}

Comparer::Comparer(const Arguments& arguments)
    : printer_(arguments), steps_(read_step_options(arguments)) {
  const ReportOptions table = read_table_options(arguments);
  options_ = {table.keys, table.top, table.filter};
  if (!arguments.has("fail-if-slower")) return;
  const std::string text = arguments.text("fail-if-slower");
  const auto percent = parse_number(text.ends_with('%') ? text.substr(0, text.size() - 1) : text);
  // 0.05 could mean 5% or a twentieth of 1%.
  if (!percent || *percent < 0 || (!text.ends_with('%') && *percent > 0 && *percent < 1)) {
    throw Error("--fail-if-slower takes a percentage such as 5%, not '{}'", text);
  }
  most_slowdown_ = *percent / 100;
}

int Comparer::compare_files(const std::vector<std::string>& before,
                            const std::vector<std::string>& after) const {
  std::deque<Profile> profiles;
  const Runs first = load_runs(before, steps_, profiles);
  const Comparison comparison = compare(first, load_runs(after, steps_, profiles), options_);
  printer_.show(present::comparison_result(comparison));
  return gate(comparison);
}

int Comparer::gate(const Comparison& comparison) const {
  if (!most_slowdown_) return kExitDone;
  if (comparison.rows.empty()) throw Error("--fail-if-slower cannot tell: there are no rows");
  const auto slowdown = [](const Judgement& times) { return 1 / times.speedup().value_or(1) - 1; };
  const auto is_too_slow = [&](const Judgement& times) {
    return times.verdict == Verdict::Slower && slowdown(times) > *most_slowdown_;
  };
  const auto fail = [&](std::string_view what, const Judgement& times) {
    tell(fmt::format("{} is {} slower, and {} is allowed", what, format_percent(slowdown(times)),
                     format_percent(*most_slowdown_)));
    return kExitGateFailed;
  };
  const Judgement& total = comparison.total;
  const Judgement wall = comparison.wall.value_or(comparison.run_wall.value_or(Judgement()));
  const std::string_view wall_name = comparison.wall ? "a step's wall time" : "the run's wall time";
  // A filter asks about some rows, and the clock cannot be filtered.
  const bool gates_wall = options_.filter.empty() && wall.test;
  if (is_too_slow(total)) return fail("the total", total);
  if (gates_wall && is_too_slow(wall)) return fail(wall_name, wall);
  if (!total.test) {
    throw Error(
        "--fail-if-slower cannot tell: it needs at least {} different runs a side, each with some "
        "time",
        kFewestTestedRuns);
  }
  if (is_too_slow(wall))
    warn({fmt::format("the gate passed on the filtered rows, but {} is {} slower", wall_name,
                      format_percent(slowdown(wall)))});
  const double worst = 1 / std::min(total.test->low, gates_wall ? wall.test->low : 1.0) - 1;
  if (worst > *most_slowdown_)
    warn({fmt::format(
        "the gate passed, but these runs cannot rule out a slowdown of up to {}; more runs would",
        format_percent(worst))});
  return kExitDone;
}

}  // namespace opscope::cli
