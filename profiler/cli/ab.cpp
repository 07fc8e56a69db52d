#include <unistd.h>

#include <array>
#include <filesystem>

#include "profiler/cli/command.hpp"
#include "profiler/cli/comparing.hpp"
#include "profiler/cli/installation.hpp"
#include "profiler/cli/machine.hpp"
#include "profiler/cli/recording.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kDefaultRuns = 40;

fs::path make_folder(const Arguments& arguments) {
  const std::string stem = "ab-" + local_time("%Y%m%d-%H%M%S");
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

int do_ab(const Arguments& arguments) {
  const Comparer comparer(arguments);
  const auto& commands = arguments.operands("COMMAND", 2, 2);
  const int64_t runs = arguments.integer("runs", 1, 999).value_or(kDefaultRuns);
  if (comparer.has_gate() && runs < static_cast<int64_t>(kFewestTestedRuns))
    throw Error("--fail-if-slower needs --runs {} or more", kFewestTestedRuns);
  const fs::path folder = make_folder(arguments);
  const std::string session = fmt::format("{}-{}", local_time("%s"), getpid());
  std::array<std::vector<std::string>, 2> traces;
  {
    Progress progress("run", 2 * runs);
    for (int64_t turn = 0; turn < 2 * runs; ++turn) {
      // A B, B A, A B...: neither side always goes first, and a steady drift cancels out.
      const auto side = static_cast<size_t>((turn + turn / 2) % 2);
      const fs::path stem = folder / fmt::format("{}-{:03}", side == 0 ? 'a' : 'b', turn / 2 + 1);
      Facts facts;
      facts.pair.set(fmt::format("{}-{}", session, turn / 2));
      const Recording recording = record({.launch = {.command = {"/bin/sh", "-c", commands[side]},
                                                     .output_file = stem.string() + ".txt"},
                                          .output = stem.string() + ".opscope",
                                          .layers = arguments.has("layers"),
                                          .shown_command = commands[side],
                                          .facts = facts});
      if (recording.ending.interruption != 0) {
        tell(fmt::format("interrupted; the traces so far are in {}", folder.string()));
        return pass_on({.signal = recording.ending.interruption});
      }
      if (recording.ending.exit_code != 0) {
        throw Error(
            "`{}` failed with status {}; its output is in {}.txt. Run it alone to tell whether "
            "recording was the cause",
            commands[side], recording.ending.exit_code, stem.string());
      }
      if (recording.path.empty() || recording.trace.events.size() == 0)
        throw Error("`{}`: {}", commands[side], join(recording.trace.warnings, "\n"));
      traces[side].push_back(recording.path);
      progress.show(turn + 1);
    }
  }
  tell(fmt::format("to compare these runs again: {0} diff {1}/a-*.opscope --vs {1}/b-*.opscope",
                   own_command(), shell_path(folder.string())));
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
