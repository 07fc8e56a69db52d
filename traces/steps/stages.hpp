#pragma once

// Models that take turns on each input, as in a pipeline or an ensemble.

#include "traces/steps/units.hpp"

namespace opscope {

/// Positions in a process's events, in order.
using CallPositions = std::vector<size_t>;

/// Whether the other is called once beside nearly every call of the model.
bool take_turns(const Units& process, const CallPositions& model, const CallPositions& other);

/// A model's calls, joined with those of the other stages.
struct Stages {
  /// The first and the last call for one input, which are on one thread.
  struct Round {
    size_t first = 0, last = 0;
  };
  explicit Stages(CallPositions model_calls = {});

  /// Takes the other callee in, if it takes turns with the model.
  void add_if_in_turn(const Units& process, const CallPositions& other);

  CallPositions model;
  std::vector<Round> rounds;  ///< one for each of `model`
  CallPositions calls;        ///< of all stages
};

}  // namespace opscope
