#include <filesystem>

#include <deque>
#include "profiler/cli/command.hpp"
#include "profiler/cli/comparing.hpp"
#include "profiler/launch/experiment.hpp"
#include "profiler/launch/installation.hpp"
#include "profiler/launch/machine.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kDefaultRuns = 40, kDefaultGateRuns = 500;
/// With fewer, stopping early would save little, and its wider interval would decide little.
constexpr int64_t kFewestSequentialRuns = 10;

fs::path make_folder(const Arguments& arguments) {
  const std::string stem = "ab-" + launch::local_time("%Y%m%d-%H%M%S");
  fs::path folder = arguments.text("output", stem);
  for (int attempt = 2; !arguments.has("output") && fs::exists(folder); ++attempt)
    folder = fmt::format("{}-{}", stem, attempt);
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw Error("cannot make the folder {}: {}", folder.string(), error.message());
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().stem();
    if ((name.starts_with("a-") || name.starts_with("b-")) && all_digits(name.substr(2)))
      throw Error("{} holds {}, as of another comparison; choose another folder", folder.string(),
                  entry.path().filename().string());
  }
  return folder;
}

/// Of a turn's trace and of its output.
std::string file_stem(const fs::path& folder, const launch::Turn& turn) {
  return folder / fmt::format("{}-{:03}", turn.side == 0 ? 'a' : 'b', turn.round + 1);
}

/// With a gate, it stops as soon as that is settled.
launch::ExperimentOutcome record_in_turns(const std::vector<std::string>& commands, int64_t runs,
                                          const fs::path& folder, bool layers,
                                          const Comparer& comparer) {
  Progress progress("run", 2 * runs);
  std::deque<Profile> profiles;
  std::array<Runs, 2> sides;
  const auto options_for = [&](const launch::Turn& turn) -> launch::RecordOptions {
    const std::string stem = file_stem(folder, turn);
    const auto supervisor = std::make_shared<launch::Supervisor>();
    if (turn.round == 0) supervisor->on_waiting = tell_of_waiting;
    return {.program = {.command = {"/bin/sh", "-c", commands[turn.side]},
                        .output_file = stem + ".txt"},
            .output = stem + ".opscope",
            .layers = layers,
            .shown_command = commands[turn.side],
            .supervisor = supervisor};
  };
  const auto on_recorded = [&](const launch::Turn& turn, const launch::Recording& recording) {
    warn(recording.problems);
    progress.show(static_cast<int64_t>(turn.number) + 1);
    if (comparer.is_sequential())
      sides.at(turn.side).push_back(
          load_runs({recording.path}, comparer.step_options(), profiles).front());
  };
  // A look reads every run so far, so the later ones lie further apart.
  size_t next_look = 0;
  const auto has_enough = [&](size_t rounds) {
    if (!comparer.is_sequential() || rounds < next_look) return false;
    next_look = rounds + 1 + rounds / 20;
    return comparer.is_gate_settled(sides[0], sides[1]);
  };
  return launch::run_interleaved(
      {2, static_cast<size_t>(runs), options_for, on_recorded, has_enough});
}

int explain_stop(const launch::EarlyStop& stop, const std::string& command,
                 const fs::path& folder) {
  using Reason = launch::EarlyStop::Reason;
  const launch::Recording& recording = stop.recording;
  warn(recording.problems);
  if (stop.reason == Reason::NothingRecorded)
    throw Error("`{}`: {}", command, join(recording.trace.warnings, "\n"));
  if (stop.reason == Reason::ProgramFailed) {
    throw Error(
        "`{}` failed with status {}; its output is in {}.txt. Run it alone to tell whether "
        "recording was the cause",
        command, recording.ending.exit_code, file_stem(folder, stop.turn));
  }
  tell(fmt::format("interrupted; the traces so far are in {}", folder.string()));
  return launch::pass_on({.signal = recording.ending.interruption});
}

int do_ab(const Arguments& arguments) {
  Comparer comparer(arguments);
  const auto& commands = arguments.operands("COMMAND", 2, 2);
  const int64_t runs = arguments.integer("runs", 1, 999)
                           .value_or(comparer.has_gate() ? kDefaultGateRuns : kDefaultRuns);
  if (comparer.has_gate() && runs < static_cast<int64_t>(kFewestTestedRuns))
    throw Error("--fail-if-slower needs --runs {} or more", kFewestTestedRuns);
  if (comparer.has_gate() && runs >= kFewestSequentialRuns) comparer.test_sequentially();
  const fs::path folder = make_folder(arguments);
  const auto [traces, stop] =
      record_in_turns(commands, runs, folder, arguments.has("layers"), comparer);
  if (stop) return explain_stop(*stop, without_secrets(commands[stop->turn.side]), folder);
  tell(fmt::format("to compare these runs again: {0} diff {1}/a-*.opscope --vs {1}/b-*.opscope",
                   launch::own_command(), shell_path(folder.string())));
  return comparer.compare_files(traces[0], traces[1]);
}

}  // namespace

Command ab_command() {
  return {"ab",
          "[OPTIONS] 'COMMAND A' 'COMMAND B'",
          "Record two shell commands in alternation, and compare them",
          "  opscope ab 'python infer.py' 'python infer.py --channels-last'\n"
          "  opscope ab --fail-if-slower 5% ./old/app ./new/app\n",
          Options{{"runs", "N",
                   fmt::format("runs of each command (default: {}). With --fail-if-slower it stops "
                               "as soon as it can tell, and the default is {}",
                               kDefaultRuns, kDefaultGateRuns)},
                  {"output,o", "DIR",
                   "where the traces and the commands' output go (default: ab-TIMESTAMP)"},
                  {"layers", "", "also record PyTorch's module paths"}} +
              comparison_options(),
          do_ab};
}

}  // namespace opscope::cli
