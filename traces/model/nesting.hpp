#pragma once

#include "traces/model/trace.hpp"

namespace opscope {

/// Which event encloses which. An event lies in the spans of its thread that are open at its start.
class Nesting {
 public:
  explicit Nesting(const Trace& trace);

  uint32_t parent(uint32_t event) const { return flat_ ? kNone : parent_[event]; }
  /// The outermost op around the event, or the event itself if it is that op.
  uint32_t op(uint32_t event) const { return flat_ ? kNone : op_[event]; }
  /// The label that gives the event its layer.
  uint32_t layer_label(uint32_t event) const;
  bool in_backward_pass(uint32_t event) const;
  bool has_ops() const { return has_ops_; }

  /// An outermost op, or a primitive outside any op. Units never count the same time twice.
  bool is_unit(uint32_t event) const {
    return op(event) == (is_primitive(trace_->events.kind[event]) ? kNone : event);
  }

 private:
  const Trace* trace_;
  bool flat_ = true;
  bool has_ops_ = false;
  std::vector<uint32_t> parent_, op_;
};

}  // namespace opscope
