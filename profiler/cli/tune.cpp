#include "profiler/tuning/trials/tune.hpp"

#include <filesystem>

#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/launch/installation.hpp"
#include "profiler/launch/machine.hpp"
#include "profiler/present/tuning.hpp"
#include "profiler/remedies/catalogue/catalogue.hpp"
#include "profiler/tuning/result/remedy_file.hpp"
#include "profiler/tuning/result/tuning_file.hpp"
#include "profiler/tuning/result/tuning_folder.hpp"
#include "profiler/tuning/trials/destination.hpp"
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
  const std::vector<std::string> known = remedies::applicable_ids();
  std::vector<std::string> ids;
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

tuning::TuneObserver progress_lines() {
  return {.measured_plain =
              [](const tuning::Tuning& so_far, double seconds_per_run) {
                tell(fmt::format("a {} takes {}, and the command {:.0f} s",
                                 lowercase(present::basis_name(so_far.basis)),
                                 format_duration(so_far.gain.before_ms), seconds_per_run));
              },
          .progress =
              [](const tuning::SearchProgress& progress, size_t run, double seconds_left) {
                constexpr std::array kDoing{"trying", "deciding on", "confirming"};
                tell(fmt::format("run {}, about {:.0f} s left at most: {} {}", run, seconds_left,
                                 kDoing.at(static_cast<size_t>(progress.stage)),
                                 present::remedy_names(progress.remedies)));
              },
          .decided =
              [](const tuning::TriedRemedy& remedy) {
                tell(fmt::format("  {}: {}", present::remedy_names({remedy.choice}),
                                 present::describe_outcome(remedy)));
              },
          .finishing =
              [](bool is_plain) {
                tell(is_plain
                         ? "running the plain program last, so that the files it writes are its own"
                         : "recording the tuned program");
              }};
}

tuning::TuneOptions read_tune_options(const Arguments& arguments) {
  constexpr double kMostSeconds = 1e9, kCompileSeconds = 30, kCompileSecondsIfAsked = 900;
  // On its own, since GCC 12 destroys a nested aggregate twice if a later member throws.
  const tuning::TrialOptions trials{
      .command = arguments.operands("COMMAND", 1),
      .load = arguments.text("load"),
      .budget_seconds = number_below(arguments, "budget", kMostSeconds),
      .tolerance = number_below(arguments, "tolerance", 1).value_or(tuning::kDefaultTolerance),
      .similarity = number_below(arguments, "similarity", 1),
      .on_waiting = tell_of_waiting};
  tuning::TuneOptions options{
      .trials = trials,
      .goal = static_cast<tuning::Goal>(arguments.choice("goal", {"time", "memory"})),
      .has_own_tolerance = arguments.has("tolerance"),
      .keeps_unchecked = arguments.has("keep-unchecked"),
      .only = remedy_ids(arguments, "only"),
      .skipped = remedy_ids(arguments, "skip"),
      .allowed = remedy_ids(arguments, "allow"),
      .observer = progress_lines()};
  if (options.trials.similarity == 0) throw Error("--similarity must be above 0");
  if (arguments.has("load") && trim(options.trials.load).empty())
    throw Error("--load needs a command");
  const auto names_compiler = [](const std::vector<std::string>& ids) {
    return std::ranges::any_of(
        ids, [](const std::string& id) { return remedies::find_action(id)->compiles; });
  };
  options.trials.compile_seconds =
      number_below(arguments, "compile-budget", kMostSeconds)
          .value_or(names_compiler(options.only) || names_compiler(options.allowed)
                        ? kCompileSecondsIfAsked
                        : kCompileSeconds);
  return options;
}

bool store(const tuning::TuneOutcome& outcome, const tuning::TuningDestination& destination) {
  const tuning::Tuning& found = outcome.tuning.value();
  const std::string remedies = encode_remedy_file(remedy_file_of(found));
  if (destination.has_earlier_tuning() &&
      (found.is_interrupted || (!found.is_complete && found.kept().empty()))) {
    tell(fmt::format("this tuning did not finish, so the earlier {} is left as it was",
                     found.remedy_file));
    return false;
  }
  try {
    destination.store(remedies, encode_tuning(found), outcome.files);
    return true;
  } catch (const std::exception& error) {
    tell(fmt::format("{}\nNothing was stored. The file of remedies would have been:\n{}",
                     error.what(), trim(remedies)));
    return false;
  }
}

/// It has cleared up by the time that a signal is passed on.
launch::Ending tune_and_store(const Arguments& arguments) {
  const ResultPrinter printer(arguments);
  tuning::TuneOptions options = read_tune_options(arguments);
  const std::string path = arguments.text("output", default_path()),
                    command = masked_command(options.trials.command);
  const launch::StopsDeferred deferred;
  const tuning::TuningDestination destination(path);
  const auto work = launch::LockedFolder::temporary("opscope-tuning-");
  options.trials.work_folder = work.path();
  options.trials.shown_folder = destination.folder();
  tell(
      "this runs the command many times, so whatever it writes or sends happens many times. Ctrl-C "
      "prints what is known so far.");
  tell(fmt::format("waiting for the first run of `{}` to {}", command,
                   arguments.has("load") ? "listen, and for its load to end" : "end"));
  tuning::TuneOutcome outcome = tune(options);
  if (!outcome.tuning) {
    warn({"the last run was the plain program, and did not finish"});
    return {.signal = outcome.interruption};
  }
  outcome.tuning->remedy_file = path;
  // Neither a closed pipe nor a full disk under standard output may cost the stored result.
  const bool is_stored = store(outcome, destination);
  printer.show(present::tuning_result(*outcome.tuning));
  if (is_stored && !outcome.tuning->kept().empty()) {
    const std::string self = launch::own_command();
    tell(fmt::format("to run it with these remedies: {} apply {} -- {}", self, shell_path(path),
                     command));
    tell(fmt::format("to see what changed: {0} diff {1}/before-*.opscope --vs {1}/after-*.opscope",
                     self, shell_path(tuning_folder(path))));
    tell(fmt::format("for a page to share: {} export {} --to html -o tuned.html", self,
                     shell_path(path)));
  }
  return {.exit_code = is_stored ? kExitDone : kExitUnusable, .signal = outcome.interruption};
}

int do_tune(const Arguments& arguments) { return launch::pass_on(tune_and_store(arguments)); }

}  // namespace

Command tune_command() {
  constexpr auto kList = Option::Arity::Repeatable;
  return {
      "tune",
      "[OPTIONS] -- COMMAND...",
      "Try remedies on a program, and keep those that are faster with the same outputs",
      "  opscope tune -o tuned.json -- python embed.py\n"
      "  opscope tune --similarity 0.999 --allow inference-mode -- python embed.py\n"
      "  opscope tune --load './send_requests.sh' -- python serve.py\n"
      "  opscope tune -- opscope run model.onnx\n",
      Options{
          {"output,o", "FILE",
           "the file of remedies to write (default: tuned-TIMESTAMP.json); the traces go to a "
           "folder beside it"},
          {"similarity", "X",
           "also try bf16 and int8, and keep them if every row of the outputs has a cosine of X or "
           "more"},
          {"allow", "ID,...", "keep these remedies too, whose assumptions you know to hold", kList},
          {"load", "COMMAND",
           "the program is a server: once it listens, run this shell command against it"},
          {"goal", "WHAT",
           "time (default), or memory: keep what lowers the peak and costs under 5% of the time"},
          {"budget", "SECONDS",
           "stop after this long (default: five minutes or 24 runs, whichever is longer)"},
          {"compile-budget", "SECONDS",
           "what a run that compiles gets on top (default: 30, or 900 if --allow or --only names "
           "such a remedy)"},
          {"tolerance", "X",
           fmt::format("how far outputs may differ, over their largest value (default: {:g}); also "
                       "allows bf16",
                       tuning::kDefaultTolerance)},
          {"keep-unchecked", "", "also keep remedies whose outputs cannot be compared"},
          {"only", "ID,...", "try only these remedies", kList},
          {"skip", "ID,...", "do not try these", kList}} +
          format_options(),
      do_tune,
      true};
}

}  // namespace opscope::cli
