#include "profiler/cli/replaying.hpp"

#include <algorithm>
#include <filesystem>

#include "profiler/cli/runner.hpp"
#include "traces/error.hpp"
#include "traces/importers/load.hpp"
#include "traces/results/terminal.hpp"
#include "traces/text.hpp"

namespace opscope::cli {
namespace {

/// The runner's oneDNN tells its version and instruction set in the same words as the trace's did.
Environment describe_runner(const std::string& runner) {
  const MemoryFile log;
  const Ending ending =
      run_child({{runner, "command=about"}, {{"ONEDNN_VERBOSE", "1"}}, false, log.path()});
  if (ending.exit_code != 0 || ending.signal != 0 || !contains(log.read(), "_verbose,"))
    throw Error("{} does not run as a runner: {}", runner, shortened(trim(log.read()), 300));
  return load_trace(log.path()).environment;
}

/// Major versions lie far apart.
int64_t version_number(std::string_view version) {
  auto parts = split(version, '.');
  parts.resize(2);
  const auto number = [](std::string_view text) {
    return std::clamp<int64_t>(parse_integer(text).value_or(0), 0, 999);
  };
  return 1000 * number(parts[0]) + number(parts[1]);
}

std::pair<std::string, Environment> nearest_runner(const Trace& trace, const Arguments& arguments) {
  const std::string usual = find_runner(arguments);
  std::vector<std::pair<std::string, Environment>> runners{{usual, describe_runner(usual)}};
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
  const std::string_view version = trace.environment.get("onednn_version");
  const int64_t wanted = version.empty() ? INT32_MAX : version_number(version);
  return std::ranges::min(runners, {}, [&](const auto& runner) {
    return std::abs(version_number(runner.second.get("onednn_version")) - wanted);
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
