#include "profiler/cli/replaying.hpp"

#include <algorithm>
#include <filesystem>

#include "profiler/cli/runner.hpp"
#include "traces/importers/load.hpp"
#include "traces/support/error.hpp"
#include "traces/support/terminal.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {
namespace {

/// The runner's oneDNN tells its version and instruction set in the same words as the trace's did.
Facts describe_runner(const std::string& runner) {
  const MemoryFile log;
  const launch::Ending ending =
      launch::run_child({{runner, "command=about"}, {{"ONEDNN_VERBOSE", "1"}}, false, log.path()});
  if (ending.exit_code != 0 || ending.signal != 0 || !contains(log.read(), "_verbose,"))
    throw Error("{} does not run as a runner: {}", runner, shortened(trim(log.read()), 300));
  return load_trace(log.path()).facts;
}

/// Major versions lie far apart.
int64_t version_number(const Facts& facts, int64_t if_unknown) {
  if (!facts.onednn_version) return if_unknown;
  const auto [major, minor] = facts.onednn_version.all().front();
  return 1000 * major + minor;
}

std::pair<std::string, Facts> nearest_runner(const Trace& trace, const Arguments& arguments) {
  const std::string usual = find_runner(arguments);
  std::vector<std::pair<std::string, Facts>> runners{{usual, describe_runner(usual)}};
  if (arguments.has("runner")) return runners.front();
  for (const auto& entry :
       std::filesystem::directory_iterator(std::filesystem::path(usual).parent_path())) {
    if (!entry.path().string().starts_with(usual + "-")) continue;
    try {
      runners.emplace_back(entry.path(), describe_runner(entry.path()));
    } catch (const Error& error) {
      tell(fmt::format("warning: {}", error.what()));
    }
  }
  // A log without its header is more likely of a recent version.
  const int64_t wanted = version_number(trace.facts, INT32_MAX);
  return std::ranges::min(runners, {}, [&](const auto& runner) {
    return std::abs(version_number(runner.second, 0) - wanted);
  });
}

}  // namespace

Options replay_options() {
  return {{"runner", "PATH", "replay on this runner (default: that with the nearest oneDNN)"}};
}

Replay replay(const Profile& profile, const Arguments& arguments) {
  profile.trace.require_primitives("A replay");
  const auto [runner, environment] = nearest_runner(profile.trace, arguments);
  WhatIf question(profile, environment);
  const MemoryFile script(question.script().text());
  Answer answer = ask_runner(
      {{{runner, "command=whatif", "script=" + script.path()}, {{"ONEDNN_VERBOSE", "0"}}, true}});
  if (!answer.result) throw Error("the replay failed");
  return {std::move(question), std::move(answer.result->table)};
}

}  // namespace opscope::cli
