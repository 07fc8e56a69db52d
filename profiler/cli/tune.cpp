#include "profiler/launch/tuning/tune.hpp"

#include <filesystem>

#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/launch/child_process.hpp"
#include "profiler/launch/installation.hpp"
#include "profiler/launch/machine.hpp"
#include "profiler/launch/tuning/destination.hpp"
#include "profiler/launch/tuning/remedy_file.hpp"
#include "profiler/present/tuning.hpp"
#include "profiler/remedies/automatic.hpp"
#include "profiler/table/tuning_folder.hpp"
#include "traces/support/error.hpp"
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

std::string default_path() {
  const std::string stem = "tuned-" + launch::local_time("%Y%m%d-%H%M%S");
  std::string path = stem + ".json";
  for (int number = 2; fs::exists(path); ++number) path = fmt::format("{}-{}.json", stem, number);
  return path;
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
          [](size_t pairs) { tell("confirming on " + counted(pairs, "fresh pair") + " of runs"); },
      .waiting = tell_of_waiting,
      .restoring =
          [] { tell("running the plain program last, so that the files it writes are its own"); }};
}

launch::RemedyFile kept_remedies(const Tuning& tuning) {
  launch::RemedyFile file{.cpu = tuning.facts.cpu.text(), .versions = tuning.versions};
  for (const TriedRemedy& remedy : tuning.remedies) {
    if (remedy.status == RemedyStatus::Kept) file.remedies.push_back({remedy.id, remedy.amount});
  }
  return file;
}

bool store(const Tuning& tuning, const Result& result, const launch::TuningDestination& destination,
           const std::string& path) {
  const std::string remedies = launch::encode_remedy_file(kept_remedies(tuning));
  if (destination.has_earlier_tuning() &&
      (tuning.interruption != 0 ||
       (!tuning.is_complete && tuning.gain.verdict != Verdict::Faster))) {
    tell(fmt::format("this tuning did not finish, so the earlier {} is left as it was", path));
    return false;
  }
  try {
    destination.store(remedies, to_json(result), tuning.files);
    return true;
  } catch (const std::exception& error) {
    tell(fmt::format("{}\nNothing was stored. The file of remedies would have been:\n{}",
                     error.what(), trim(remedies)));
    return false;
  }
}

/// It has cleared up by the time that a signal is passed on.
launch::Ending tune_and_store(const Arguments& arguments) {
  constexpr double kMostSeconds = 1e9;
  const ResultPrinter printer(arguments);
  launch::TuneOptions options{.command = arguments.operands("COMMAND", 1),
                              .budget_seconds = number_below(arguments, "budget", kMostSeconds),
                              .tolerance = number_below(arguments, "tolerance", 1),
                              .keeps_unchecked = arguments.has("keep-unchecked"),
                              .only = remedy_ids(arguments, "only"),
                              .skipped = remedy_ids(arguments, "skip"),
                              .observer = progress_lines()};
  const std::string path = arguments.text("output", default_path());
  const launch::StopsDeferred deferred;
  const launch::TuningDestination destination(path);
  const auto work = launch::LockedFolder::temporary("opscope-tuning-");
  options.work_folder = work.path();
  options.shown_folder = destination.folder();
  tell(
      "this runs the command many times, so whatever it writes or sends happens many times. "
      "Ctrl-C prints what is known so far.");
  tell(fmt::format("waiting for the first run of `{}` to end", masked_command(options.command)));
  const Tuning tuning = launch::tune(options);
  if (tuning.gain.before_ms == 0) {
    warn(tuning.warnings);
    return {.signal = tuning.interruption};
  }
  const Result result = present::tuning_result(tuning);
  // Neither a closed pipe nor a full disk under standard output may cost the stored result.
  const bool is_stored = store(tuning, result, destination, path);
  printer.show(result);
  if (is_stored && !kept_remedies(tuning).remedies.empty()) {
    const std::string self = launch::own_command(), folder = shell_path(tuning_folder(path));
    tell(fmt::format("to run it with these remedies: {} apply {} -- {}", self, shell_path(path),
                     masked_command(options.command)));
    tell(fmt::format("to see what changed: {0} diff {1}/before-*.opscope --vs {1}/after-*.opscope",
                     self, folder));
    tell(fmt::format("for a page to share: {} export {} --to html -o tuned.html", self, folder));
  }
  return {.exit_code = is_stored ? kExitDone : kExitUnusable, .signal = tuning.interruption};
}

int do_tune(const Arguments& arguments) { return launch::pass_on(tune_and_store(arguments)); }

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
