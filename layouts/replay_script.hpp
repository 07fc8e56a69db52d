#pragma once

// What `opscope whatif` sends the runner: one step's executions, and the scenarios to time them in.
//
// The runner answers with a row per scenario and execution, in the script's order:
//   `ms`        its time; 0 if the scenario does without it; null if it could not be rebuilt
//   `added_ms`  the time of the reorders that the scenario adds for it
//   `changed`   whether the scenario runs it otherwise than as recorded
//   `why_not`   null if it ran on the recorded implementation, else the reason

#include "traces/model/descriptor.hpp"

namespace opscope {

struct Scenario {
  enum class Layouts : uint8_t { Recorded, ChannelsLast, Preferred };
  std::string name;
  Layouts layouts = Layouts::Recorded;
  bool packs_weights = false;
  int threads = 0;
  std::string type = "-";  ///< "-" for the recorded types
};

struct ReplayScript {
  enum class Part : char {
    Compute = 'c',
    /// A reorder of the weights of the execution `consumer`.
    Weights = 'w',
    /// A reorder between two kernels, which another layout may do without.
    Passage = 'p',
    /// A reorder from or to code that needs its layout.
    Border = 'b',
    Other = 'o'
  };
  struct Item {
    Part part;
    Descriptor descriptor;
    size_t consumer = 0;
  };
  std::vector<Scenario> scenarios;  ///< the first is as recorded
  std::vector<Item> items;
  /// Making the model channels-last does that to its weights too, as in PyTorch.
  bool weights_follow_layout = false;

  std::string text() const;
  static ReplayScript parse(std::string_view text);
};

}  // namespace opscope
