#pragma once

// What `opscope whatif` sends the runner, and what it gets back: one step's executions, the
// scenarios to run them in, and their times there.

#include <optional>

#include "traces/model/descriptor.hpp"

namespace opscope {

struct Scenario {
  enum class Kind : uint8_t {
    AsRecorded,
    ChannelsLast,
    WeightsPacked,
    Blocked,
    ChannelsLastPacked,
    OtherThreadCount,
    Bf16,
    Int8
  };
  enum class Layouts : uint8_t { Recorded, ChannelsLast, Preferred };

  Kind kind = Kind::AsRecorded;
  Layouts layouts = Layouts::Recorded;
  bool packs_weights = false;
  int threads = 0;

  bool changes_type() const { return kind == Kind::Bf16 || kind == Kind::Int8; }
};

struct ReplayScript {
  enum class Part : uint8_t {
    Compute,
    /// A reorder of the weights of the execution `consumer`.
    WeightReorder,
    /// A reorder between two kernels, which another layout may do without.
    InnerReorder,
    /// A reorder from or to code that needs its layout.
    BorderReorder,
    OtherReorder
  };
  struct Item {
    Part part = Part::Compute;
    Descriptor descriptor;
    size_t consumer = 0;
  };
  std::vector<Scenario> scenarios;  ///< the first is as recorded
  std::vector<Item> items;
  /// Making the model channels-last does that to its weights too, as in PyTorch.
  bool weights_follow_layout = false;
};

/// One item in one scenario.
struct ReplayedItem {
  std::optional<double> ms;  ///< absent if it did not run
  double added_ms = 0;       ///< of the reorders that the scenario adds for it
  bool is_dropped = false;   ///< the scenario does without it
  bool is_changed = false;   ///< the scenario runs it otherwise than as recorded
  /// Why it did not run on the recorded implementation, if it did not.
  std::optional<std::string> mismatch;
};

/// By scenario and then by item, in the script's order.
using ReplayTimes = std::vector<std::vector<ReplayedItem>>;

}  // namespace opscope
