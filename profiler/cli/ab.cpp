#include <filesystem>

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

constexpr int64_t kDefaultRuns = 40;

fs::path make_folder(const Arguments& arguments) {
  const std::string stem = "ab-" + launch::local_time("%Y%m%d-%H%M%S");
  fs::path folder = arguments.text("output", stem);
  for (int attempt = 2; !arguments.has("output") && fs::exists(folder); ++attempt)
    folder = fmt::format("{}-{}", stem, attempt);
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw Error("cannot make the folder {}: {}", folder.string(), error.message());
  if (fs::exists(folder / "a-001.opscope"))
    throw Error("{} holds the traces of another comparison; choose another folder",
                folder.string());
  return folder;
}

/// Of a turn's trace and of its output.
std::string file_stem(const fs::path& folder, const launch::Turn& turn) {
  return folder / fmt::format("{}-{:03}", turn.side == 0 ? 'a' : 'b', turn.round + 1);
}

launch::ExperimentOutcome record_in_turns(const std::vector<std::string>& commands, int64_t runs,
                                          const fs::path& folder, bool layers) {
  Progress progress("run", 2 * runs);
  const auto options_for = [&](const launch::Turn& turn) -> launch::RecordOptions {
    const std::string stem = file_stem(folder, turn);
    return {.program = {.command = {"/bin/sh", "-c", commands[turn.side]},
                        .output_file = stem + ".txt"},
            .output = stem + ".opscope",
            .layers = layers,
            .shown_command = commands[turn.side]};
  };
  const auto on_recorded = [&](const launch::Turn& turn, const launch::Recording& recording) {
    warn(recording.problems);
    progress.show(static_cast<int64_t>(turn.number) + 1);
  };
  return launch::run_interleaved({2, static_cast<size_t>(runs), options_for, on_recorded});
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
  const Comparer comparer(arguments);
  const auto& commands = arguments.operands("COMMAND", 2, 2);
  const int64_t runs = arguments.integer("runs", 1, 999).value_or(kDefaultRuns);
  if (comparer.has_gate() && runs < static_cast<int64_t>(kFewestTestedRuns))
    throw Error("--fail-if-slower needs --runs {} or more", kFewestTestedRuns);
  const fs::path folder = make_folder(arguments);
  const auto [traces, stop] = record_in_turns(commands, runs, folder, arguments.has("layers"));
  if (stop) return explain_stop(*stop, commands[stop->turn.side], folder);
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
          "  opscope ab --runs 10 --fail-if-slower 5% ./old/app ./new/app\n",
          Options{{"runs", "N", fmt::format("runs of each command (default: {})", kDefaultRuns)},
                  {"output,o", "DIR",
                   "where the traces and the commands' output go (default: ab-TIMESTAMP)"},
                  {"layers", "", "also record PyTorch's module paths"}} +
              comparison_options(),
          do_ab};
}

}  // namespace opscope::cli
