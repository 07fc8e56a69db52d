#include "profiler/analysis/prediction/benchdnn.hpp"
#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/replaying.hpp"
#include "profiler/cli/trace_options.hpp"
#include "profiler/present/prediction.hpp"
#include "traces/support/error.hpp"

namespace opscope::cli {
namespace {

int do_whatif(const Arguments& arguments) {
  constexpr int64_t kUsualCommands = 10;
  const ResultPrinter printer(arguments);
  if (arguments.has("top") && !arguments.has("benchdnn")) throw Error("--top needs --benchdnn");
  const auto most = static_cast<size_t>(arguments.integer("top", 1).value_or(kUsualCommands));
  const Profile profile = load_profile(arguments);
  if (!arguments.has("benchdnn")) {
    printer.show(present::whatif_result(profile, replay(profile, arguments)));
    return kExitDone;
  }
  const auto commands = benchdnn_commands(profile, most);
  if (arguments.text("format", "text") != "text") {
    printer.show(present::benchdnn_result(profile, commands));
    return kExitDone;
  }
  print(present::benchdnn_script(commands));
  warn(profile.trace.warnings);
  return kExitDone;
}

}  // namespace

Command whatif_command() {
  return {
      "whatif",
      "FILE... [OPTIONS]",
      "Replay a step's primitives here, in other layouts, types and thread counts",
      "  opscope whatif run.opscope\n"
      "  opscope whatif verbose.log --benchdnn --top 3\n",
      replay_options() +
          Options{{"benchdnn", "", "print a benchdnn command for each costly primitive instead"},
                  {"top", "N", "so many of those (default: 10)"}} +
          step_options() + format_options(),
      do_whatif};
}

}  // namespace opscope::cli
