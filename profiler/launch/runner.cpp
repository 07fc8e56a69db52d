#include "profiler/launch/runner.hpp"

#include <cstring>

#include "profiler/launch/installation.hpp"
#include "profiler/launch/memory_file.hpp"
#include "traces/support/error.hpp"

namespace opscope::launch {

std::string default_runner() {
  if (const auto runner = optional_program("opscope-runner")) return *runner;
  throw Error(
      "this needs opscope-runner on PATH: install opscope's .deb, or run scripts/quickstart in a "
      "clone and add build/release/bin");
}

RunnerOutcome ask_runner(const RunnerJob& job) {
  const MemoryFile request(messages::encode(job.request)), reply;
  RecordOptions options = job.options;
  options.is_runner = true;
  options.program.command = {job.runner, std::string(messages::kMessagesFlag), request.path(),
                             reply.path()};
  options.program.output_to_stderr = true;
  options.other_arguments = {job.request.model};
  for (const auto& [name, value] : job.request.options) options.other_arguments.push_back(value);
  RunnerOutcome outcome{job.records ? record(options) : Recording{run_child(options.program)}};
  if (outcome.recording.ending.exit_code != 0) return outcome;
  if (const std::string json = reply.read(); !json.empty())
    outcome.reply = messages::decode_reply(json);
  return outcome;
}

void throw_if_unexplained(const std::string& runner, const Ending& ending) {
  if (ending.start_errno != 0)
    throw Error("cannot run {}: {}", runner, std::strerror(ending.start_errno));
  if (ending.signal != 0 && ending.interruption == 0)
    throw Error("the runner was ended by {}", signal_name(ending.signal));
}

}  // namespace opscope::launch
