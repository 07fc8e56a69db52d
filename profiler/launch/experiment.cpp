#include "profiler/launch/experiment.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "profiler/launch/machine.hpp"

namespace opscope::launch {
namespace {

std::optional<EarlyStop::Reason> reason_to_stop(const Recording& recording) {
  using Reason = EarlyStop::Reason;
  if (recording.ending.interruption != 0) return Reason::Interrupted;
  if (recording.ending.exit_code != 0) return Reason::ProgramFailed;
  if (recording.path.empty() || recording.trace.events.size() == 0) return Reason::NothingRecorded;
  return std::nullopt;
}

}  // namespace

Turn nth_turn(size_t number, size_t sides) {
  const size_t round = number / sides, place = number % sides;
  return {.side = round % 2 == 0 ? place : sides - 1 - place, .round = round, .number = number};
}

ExperimentOutcome run_interleaved(const Experiment& experiment) {
  const std::string id = fmt::format("{}-{}", local_time("%s"), getpid());
  ExperimentOutcome outcome;
  outcome.traces.resize(experiment.sides);
  for (size_t number = 0; number < experiment.sides * experiment.rounds; ++number) {
    const Turn turn = nth_turn(number, experiment.sides);
    RecordOptions options = experiment.options_for(turn);
    options.facts.pair.set(fmt::format("{}-{}", id, turn.round));
    Recording recording = record(options);
    if (const auto reason = reason_to_stop(recording)) {
      outcome.stop = EarlyStop{*reason, turn, std::move(recording)};
      break;
    }
    outcome.traces[turn.side].push_back(recording.path);
    if (experiment.on_recorded) experiment.on_recorded(turn, recording);
    const bool ends_round = (number + 1) % experiment.sides == 0;
    if (ends_round && experiment.has_enough && experiment.has_enough(turn.round + 1)) break;
  }
  return outcome;
}

}  // namespace opscope::launch
