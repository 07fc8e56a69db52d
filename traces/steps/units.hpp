#pragma once

// Step inference, phase 1: reduce a lane to the sequence in which a loop is sought.

#include "traces/steps/lane.hpp"
#include "traces/steps/signatures.hpp"

namespace opscope {

/// A lane's units: its outermost ops, and its primitives outside any op. The *keys* are the units
/// that every step must repeat: the structural ones or, in a lane with none, the auxiliary ones.
class Units {
 public:
  Units(const Trace& trace, const Nesting& nesting, const Signatures& signatures, const Lane& lane);

  const Trace& trace() const { return *trace_; }
  const Nesting& nesting() const { return *nesting_; }
  const Lane& lane() const { return *lane_; }
  uint32_t thread_at(size_t position) const {
    return trace_->events.thread[lane_->events[position]];
  }

  size_t size() const { return positions_.size(); }
  /// In the lane's events.
  size_t position(size_t unit) const { return positions_[unit]; }
  uint32_t event(size_t unit) const { return lane_->events[positions_[unit]]; }
  EventKind kind(size_t unit) const { return trace_->events.kind[event(unit)]; }
  Significance significance(size_t unit) const { return signatures_->significance(event(unit)); }
  uint64_t signature(size_t unit, MatchLevel level) const {
    return signatures_->of(event(unit), level);
  }

  const std::vector<uint32_t>& keys() const { return keys_; }
  /// One for each key, of the unit, its layer and the primitives in it.
  std::vector<uint64_t> key_hashes(MatchLevel level) const;
  void drop_keys_without_primitives();

  /// Whether the lane runs a primitive other than a reorder, and whether it does so inside an op.
  bool has_compute_primitives() const { return has_compute_primitives_; }
  bool has_primitives_in_ops() const { return !inner_primitives_.empty(); }
  bool has_structural_units() const { return has_structural_units_; }
  /// Whether `other` does a kind of model work that this lane does not.
  bool lacks_work_of(const Units& other) const {
    return (other.has_compute_primitives_ && !has_compute_primitives_) ||
           (other.has_structural_units_ && !has_structural_units_);
  }

 private:
  struct InnerPrimitive {
    uint32_t unit = 0, event = 0;
    auto operator<=>(const InnerPrimitive&) const = default;
  };

  const Trace* trace_;
  const Nesting* nesting_;
  const Signatures* signatures_;
  const Lane* lane_;
  std::vector<uint32_t> positions_, keys_;
  std::vector<InnerPrimitive> inner_primitives_;  ///< sorted
  bool has_compute_primitives_ = false, has_structural_units_ = false;
};

inline uint64_t combine_hashes(uint64_t a, uint64_t b) {
  return (a ^ (a >> 29U)) * 0x9E37'79B9'7F4A'7C15 + b;
}

/// Gives equal hashes the same small number.
std::vector<uint32_t> tokens_of(const std::vector<uint64_t>& hashes);

}  // namespace opscope
