#include "profiler/launch/tuning/tune.hpp"

#include <filesystem>

#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/launch/child_process.hpp"
#include "profiler/launch/installation.hpp"
#include "profiler/launch/machine.hpp"
#include "profiler/launch/tuning/remedy_file.hpp"
#include "profiler/present/tuning.hpp"
#include "profiler/remedies/automatic.hpp"
#include "profiler/table/tuning_folder.hpp"
#include "traces/support/error.hpp"
#include "traces/support/output_file.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {
namespace {

namespace fs = std::filesystem;

std::optional<double> number_below(const Arguments& arguments, const std::string& name,
                                   double limit) {
  if (!arguments.has(name)) return std::nullopt;
  const auto number = parse_number(arguments.text(name));
  if (!number || !(*number >= 0 && *number < limit))
    throw Error("--{}: '{}' is not a number from 0 to below {:g}", name, arguments.text(name),
                limit);
  return number;
}

std::vector<std::string> remedy_ids(const Arguments& arguments, const std::string& name) {
  std::vector<std::string> known, ids;
  for (const remedies::Automatic& remedy : remedies::automatic_remedies())
    known.emplace_back(remedy.id);
  for (const std::string& list : arguments.all(name)) {
    for (const std::string_view id : split(list, ','))
      ids.push_back(known[parse_option_choice(name, trim(id), known)]);
  }
  return ids;
}

/// An earlier tuning's file may be replaced, and no other.
void check_replaceable(const std::string& path) {
  std::error_code ignored;
  if (path.empty() || path == "-") throw Error("-o: name a file");
  if (!fs::is_regular_file(path, ignored) || fs::is_empty(path, ignored)) return;
  try {
    launch::read_remedy_file(path);
  } catch (const Error&) {
    throw Error("{} is no file of remedies, and would be replaced; choose another name for -o",
                path);
  }
}

launch::TuneObserver progress_lines() {
  return {
      .measured_plain =
          [](const Tuning& so_far, double seconds_per_run, double budget_seconds) {
            tell(fmt::format(
                "{}a run takes {:.1f} s, and the budget is {:.0f} s",
                so_far.is_per_step
                    ? fmt::format("a step takes {}, ", format_duration(so_far.gain.before_ms))
                    : "it has no steady steps, so whole runs are compared; ",
                seconds_per_run, budget_seconds));
          },
      .trying = [](const TriedRemedy& remedy) { tell("trying " + present::remedy_name(remedy)); },
      .tried = [](const TriedRemedy& remedy) { tell("  " + present::describe_outcome(remedy)); },
      .trying_together =
          [](size_t count) {
            tell(count == 1 ? "trying the doubtful gain again"
                            : fmt::format("trying {} small gains together", count));
          },
      .confirming =
          [](size_t pairs) { tell("confirming on " + counted(pairs, "fresh pair") + " of runs"); }};
}

launch::RemedyFile kept_remedies(const Tuning& tuning) {
  launch::RemedyFile file{.cpu = tuning.facts.cpu.text(), .versions = tuning.versions};
  for (const TriedRemedy& remedy : tuning.remedies) {
    if (remedy.status == RemedyStatus::Kept) file.remedies.push_back({remedy.id, remedy.amount});
  }
  return file;
}

int do_tune(const Arguments& arguments) {
  constexpr double kMostSeconds = 1e9;
  const ResultPrinter printer(arguments);
  launch::TuneOptions options{.command = arguments.operands("COMMAND", 1),
                              .budget_seconds = number_below(arguments, "budget", kMostSeconds),
                              .tolerance = number_below(arguments, "tolerance", 1),
                              .keeps_unchecked = arguments.has("keep-unchecked"),
                              .only = remedy_ids(arguments, "only"),
                              .skipped = remedy_ids(arguments, "skip"),
                              .observer = progress_lines()};
  const std::string path =
      arguments.text("output", "tuned-" + launch::local_time("%Y%m%d-%H%M%S") + ".json");
  check_replaceable(path);
  {
    const OutputFile can_be_written(path);
  }
  options.folder = tuning_folder(path);
  remove_tuning(options.folder);  // or its traces would be compared along with the new ones
  tell(
      "this runs the command many times, so whatever it writes or sends happens many times. "
      "Ctrl-C keeps what is known so far.");
  const launch::StopsDeferred deferred;
  const Tuning tuning = launch::tune(options);
  if (tuning.gain.before_ms == 0) return launch::pass_on({.signal = tuning.interruption});

  const launch::RemedyFile kept = kept_remedies(tuning);
  OutputFile file(path);
  file.write(launch::encode_remedy_file(kept));
  file.commit();
  const Result result = present::tuning_result(tuning);
  printer.show(result);
  OutputFile saved(tuning_result_file(options.folder));
  saved.write(to_json(result));
  saved.commit();
  if (kept.remedies.empty()) {
    mark_runs_rejected(options.folder);
  } else {
    const std::string self = launch::own_command(), folder = shell_path(options.folder);
    tell(fmt::format("to run it with these remedies: {} apply {} -- {}", self, shell_path(path),
                     shell_command(options.command)));
    tell(fmt::format("to see what changed: {0} diff {1}/before-*.opscope --vs {1}/after-*.opscope",
                     self, folder));
    tell(fmt::format("for a page to share: {} export {} --to html -o tuned.html", self, folder));
  }
  return launch::pass_on({.signal = tuning.interruption});
}

}  // namespace

Command tune_command() {
  return {"tune",
          "[OPTIONS] -- COMMAND...",
          "Try remedies on a program, and keep those that are faster with the same outputs",
          "  opscope tune -o tuned.json -- python infer.py\n"
          "  opscope tune --budget 120 --skip compile-freezing -- python infer.py\n"
          "  opscope tune -- opscope run model.onnx\n",
          Options{{"output,o", "FILE",
                   "the file of remedies to write (default: tuned-TIMESTAMP.json); the traces go "
                   "to a folder beside it"},
                  {"budget", "SECONDS",
                   "stop after this long (default: five minutes or 24 runs, whichever is longer, "
                   "plus compiling)"},
                  {"tolerance", "X",
                   fmt::format("how far outputs may differ, over their largest value (default: "
                               "{:g}); also allows bf16",
                               launch::kDefaultTolerance)},
                  {"keep-unchecked", "", "also keep remedies whose outputs cannot be compared"},
                  {"only", "ID,...", "try only these remedies", Option::Arity::Repeatable},
                  {"skip", "ID,...", "do not try these", Option::Arity::Repeatable}} +
              format_options(),
          do_tune,
          true};
}

}  // namespace opscope::cli
