#pragma once

#include "traces/model/trace.hpp"

namespace opscope {

enum class Role : uint8_t { Unknown, Weights, Activation, Gradient };
std::string_view to_string(Role role);

/// A tensor that a primitive reads or writes.
struct Port {
  const TensorDesc* tensor = nullptr;
  Role role = Role::Unknown;
  bool is_output = false;
  uint16_t argument = 0;  ///< its Buffer::argument
  /// Equal for tensors of the same sizes and layout.
  uint32_t key = 0;
};

/// Where a reorder's input came from, and who read its output.
struct ReorderLinks {
  uint32_t event = 0;
  uint32_t producer = kNone, consumer = kNone;  ///< executions
  Role produced_as = Role::Unknown, consumed_as = Role::Unknown;
  /// By buffer address. Otherwise the links come from order, shape and layout.
  bool is_exact = false;
};

class Dataflow {
 public:
  explicit Dataflow(const Trace& trace);

  const std::vector<Port>& ports(uint32_t descriptor) const { return ports_[descriptor]; }
  /// One per reorder, in the order of events.
  const std::vector<ReorderLinks>& reorders() const { return reorders_; }
  size_t key_count() const { return key_count_; }

 private:
  std::vector<std::vector<Port>> ports_;
  std::vector<ReorderLinks> reorders_;
  size_t key_count_ = 0;
};

}  // namespace opscope
