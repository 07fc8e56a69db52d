#include "profiler/cli/comparing.hpp"

#include <deque>
#include <filesystem>
#include <set>

#include "profiler/analysis/comparison/gate.hpp"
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
                 depth_option(),
                 {"top", "N", "list the N largest changes, and sum the rest in one row"},
                 {"filter", "PATTERN",
                  "keep rows whose name holds this text or matches this regular expression"},
                 {"fail-if-slower", "PERCENT",
                  "exit 0 if the runs rule out a slowdown of this much (such as 5%), 1 if they "
                  "show one, and 2 if they cannot tell"}} +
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
  options_ = {.keys = table.keys, .top = table.top, .filter = table.filter, .depth = table.depth};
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

bool Comparer::is_gate_settled(const Runs& before, const Runs& after) const {
  const Comparison comparison = compare(before, after, options_);
  return comparison.rows.empty() ||
         comparison::apply_gate(comparison, most_slowdown_.value(), !options_.filter.empty())
             .is_settled;
}

int Comparer::gate(const Comparison& comparison) const {
  using comparison::GateResult;
  using enum GateResult::Outcome;
  if (!most_slowdown_) return kExitDone;
  if (comparison.rows.empty()) throw Error("--fail-if-slower cannot tell: there are no rows");
  const auto name = [&](const GateResult& result) {
    const std::array names{comparison.is_whole_step ? "the mean step" : "the total",
                           "a step's wall time", "the run's wall time", "the mean request"};
    return names.at(static_cast<size_t>(result.measure));
  };
  const GateResult result =
      comparison::apply_gate(comparison, *most_slowdown_, !options_.filter.empty());
  switch (result.outcome) {
    case Failed:
      tell(fmt::format("{} is {} slower, and {} is allowed", name(result),
                       format_percent(result.slowdown), format_percent(*most_slowdown_)));
      return kExitGateFailed;
    case TooFewRuns:
      throw Error(
          "--fail-if-slower cannot tell: it needs at least {} different runs a side, each with "
          "some time",
          kFewestTestedRuns);
    case TooNoisy:
      throw Error(
          "--fail-if-slower cannot tell: these runs cannot rule out that {} is up to {} slower. "
          "Give it more runs",
          name(result), format_percent(result.most));
    case Passed: break;
  }
  if (const GateResult wall = comparison::check_wall_time(comparison, *most_slowdown_);
      wall.outcome == Failed)
    warn({fmt::format("the gate passed on the filtered rows, but {} is {} slower", name(wall),
                      format_percent(wall.slowdown))});
  return kExitDone;
}

}  // namespace opscope::cli
