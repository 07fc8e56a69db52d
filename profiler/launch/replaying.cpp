#include "profiler/launch/replaying.hpp"

#include <algorithm>
#include <filesystem>

#include "profiler/launch/memory_file.hpp"
#include "profiler/launch/runner.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

/// Major versions lie far apart.
int64_t version_number(const Facts& facts, int64_t if_unknown) {
  if (!facts.onednn_version) return if_unknown;
  const auto [major, minor] = facts.onednn_version.all().front();
  return 1000 * major + minor;
}

}  // namespace

ReplayRunner describe_runner(const std::string& path) {
  const MemoryFile output;
  RunnerJob job{path, {.task = messages::Task::DescribeLibrary}};
  job.options.program = {.variables = {{"ONEDNN_VERBOSE", "1"}}, .output_file = output.path()};
  const auto reply = ask_runner(job).reply;
  if (!reply || !reply->library)
    throw Error("{} does not run as a runner: {}", path, shortened(trim(output.read()), 300));
  const messages::LibraryInfo& library = *reply->library;
  ReplayRunner runner{path};
  if (!library.onednn_version.empty()) runner.facts.onednn_version.set(library.onednn_version);
  if (!library.isa.empty()) runner.facts.isa.set(library.isa);
  if (!library.threads.empty()) runner.facts.threads.set(library.threads);
  return runner;
}

ReplayRunner nearest_runner(const Facts& recorded,
                            const std::function<void(const std::string&)>& on_skipped) {
  const std::string usual = default_runner();
  std::vector<ReplayRunner> runners{describe_runner(usual)};
  for (const auto& entry :
       std::filesystem::directory_iterator(std::filesystem::path(usual).parent_path())) {
    if (!entry.path().string().starts_with(usual + "-")) continue;
    try {
      runners.push_back(describe_runner(entry.path()));
    } catch (const Error& error) {
      on_skipped(error.what());
    }
  }
  // A log without its header is more likely of a recent version.
  const int64_t wanted = version_number(recorded, INT32_MAX);
  return std::ranges::min(runners, {}, [&](const ReplayRunner& runner) {
    return std::abs(version_number(runner.facts, 0) - wanted);
  });
}

Replay replay(const Profile& profile, const ReplayRunner& runner) {
  const ReplayPlan plan = plan_replay(profile, runner.facts);
  RunnerJob job{runner.path, {.task = messages::Task::Replay, .script = plan.script}};
  job.options.program.variables["ONEDNN_VERBOSE"] = "0";
  const auto [recording, reply] = ask_runner(job);
  throw_if_unexplained(runner.path, recording.ending);
  if (!reply || !reply->replay) return {recording.ending};
  return {recording.ending, predict(plan, *reply->replay)};
}

}  // namespace opscope::launch
