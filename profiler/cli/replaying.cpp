#include "profiler/cli/replaying.hpp"

#include "profiler/cli/console.hpp"
#include "profiler/cli/runner.hpp"
#include "profiler/launch/replaying.hpp"
#include "traces/support/error.hpp"

namespace opscope::cli {

Options replay_options() {
  return {{"runner", "PATH", "replay on this runner (default: that with the nearest oneDNN)"}};
}

WhatIf replay(const Profile& profile, const Arguments& arguments) {
  profile.trace.require_primitives("A replay");
  const launch::ReplayRunner runner =
      arguments.has("runner") ? launch::describe_runner(find_runner(arguments))
                              : launch::nearest_runner(profile.trace.facts,
                                                       [](const std::string& why) { warn({why}); });
  auto [ending, whatif] = launch::replay(profile, runner);
  if (whatif) return std::move(*whatif);
  launch::pass_on(ending);  // an interruption ends us here
  throw Error("the replay failed");
}

}  // namespace opscope::cli
