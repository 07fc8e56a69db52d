#pragma once

// Step inference, phase 2: find the pattern of keys that a lane repeats.

#include "traces/steps/repetition.hpp"
#include "traces/steps/units.hpp"

namespace opscope {

/// A loop that covers this share of the keys needs no second opinion.
constexpr double kGoodCoverage = 0.9;

/// The best repetition found so far in a lane's keys.
class Loop {
 public:
  explicit Loop(Units units) : units_(std::move(units)) {}

  /// Looks for steps that run the same keys in the same order.
  void find_in_order();
  /// Takes steps that run the same keys in any order, if those explain the lane better.
  void find_shuffled();
  /// Where the pattern found is one block of the model, widens it to the whole model.
  void join_blocks();
  /// Where the pattern found holds many training steps, narrows it to one of those.
  void split_epochs();

  const Units& units() const { return units_; }
  /// In keys.
  size_t period() const { return repetition_.period; }
  size_t repeats() const { return repetition_.starts.size(); }
  /// The share of the keys that lie in a repeat.
  double coverage() const;
  bool is_convincing() const;

  /// Whether the repeats may be no more than the equal layers of one pass through a model.
  bool may_be_one_pass() const;

  /// The unit of a repeat's first key, and the one after that of its last.
  size_t first_unit(size_t repeat) const { return units_.keys()[repetition_.starts[repeat]]; }
  size_t end_unit(size_t repeat) const {
    return units_.keys()[repetition_.starts[repeat] + period() - 1] + 1;
  }
  /// Whether the next repeat comes with no other key in between.
  bool is_followed(size_t repeat) const {
    return repeat + 1 < repeats() &&
           repetition_.starts[repeat + 1] == repetition_.starts[repeat] + period();
  }

 private:
  void search_ever_more_loosely();
  bool sizes_agree(const Repetition& found, const std::vector<uint64_t>& names) const;
  void adopt(Repetition found, const std::vector<uint32_t>& tokens);
  bool may_be_layers_by_name() const;
  size_t blocks_by_context() const;
  size_t blocks_by_time() const;

  Units units_;
  Repetition repetition_;
  size_t distinct_keys_ = 0;  ///< in one repeat
};

}  // namespace opscope
