#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/replaying.hpp"
#include "profiler/cli/trace_options.hpp"
#include "profiler/present/advice.hpp"
#include "traces/support/error.hpp"

namespace opscope::cli {
namespace {

int do_advise(const Arguments& arguments) {
  const ResultPrinter printer(arguments);
  if (arguments.has("runner") && !arguments.has("measure")) throw Error("--runner needs --measure");
  const Profile profile = load_profile(arguments);
  MeasuredGains gains;
  if (arguments.has("measure")) gains = measured_gains(replay(profile, arguments));
  printer.show(present::advice_result(profile, advise(profile, gains)));
  return kExitDone;
}

}  // namespace

Command advise_command() {
  return {
      "advise",
      "FILE... [OPTIONS]",
      "Rank what is wasted, each finding with its saving and its fix",
      "  opscope advise run.opscope\n"
      "  opscope advise verbose.log --measure --format markdown\n",
      Options{{"measure", "", "replay a step here for the savings of layout and weight fixes"}} +
          replay_options() + step_options() + format_options(),
      do_advise};
}

}  // namespace opscope::cli
