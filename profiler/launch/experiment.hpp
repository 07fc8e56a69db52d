#pragma once

// Records several programs in turns, so that the machine's drift falls on all of them alike.

#include <functional>

#include "profiler/launch/recording.hpp"

namespace opscope::launch {

/// One run of one side. All count from 0.
struct Turn {
  size_t side = 0, round = 0;
  size_t number = 0;  ///< among the turns of all sides
};

struct Experiment {
  size_t sides = 2, rounds = 1;
  /// What to record in a turn, and where to.
  std::function<RecordOptions(const Turn&)> options_for;
  /// Optional. Called after each turn that gave a usable trace.
  std::function<void(const Turn&, const Recording&)> on_recorded;
  /// Optional. Asked after each whole round.
  std::function<bool(size_t rounds)> has_enough;
};

/// The turn that ended an experiment early.
struct EarlyStop {
  enum class Reason : uint8_t { Interrupted, ProgramFailed, NothingRecorded };
  Reason reason;
  Turn turn;
  Recording recording;
};

struct ExperimentOutcome {
  /// For each side, the path of its trace in each round that it finished.
  std::vector<std::vector<std::string>> traces;
  std::optional<EarlyStop> stop;
};

/// Every second round runs backwards (A B, B A, A B...), so that no side always goes first and a
/// steady drift cancels out.
Turn nth_turn(size_t number, size_t sides);

/// The traces of one round share the fact `pair`, by which a comparison matches them.
ExperimentOutcome run_interleaved(const Experiment& experiment);

}  // namespace opscope::launch
