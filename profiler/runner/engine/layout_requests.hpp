#pragma once

#include "profiler/runner/engine/placement.hpp"

namespace opscope::runner {

/// Decides which layouts and data types a node's primitive is asked for.
class LayoutRequests {
 public:
  LayoutRequests(const BoundGraph& graph, const Placement& values, const Settings& settings,
                 const dnnl::engine& engine)
      : graph_(&graph), values_(&values), settings_(&settings), engine_(&engine) {}

  /// For a forward pass.
  RequestedLayouts choose(const BoundNode& node) const;

  /// Whether the primitive sees the value under other sizes, or in another order.
  bool is_reshaped(ValueId id, const Operand& operand) const;
  /// The value's dense bytes, as the primitive sees them.
  Desc dense(ValueId id, const Operand& operand, StoredType type) const;
  /// How the operand lies before any reorder.
  Desc offered(const BoundNode& node, const Operand& operand) const;

 private:
  struct Attempt {
    Settings::Layout layout;
    bool allows_bf16 = false, allows_strides = false;
  };
  RequestedLayouts request(const BoundNode& node, const Attempt& attempt) const;
  Desc wanted_layout(const BoundNode& node, const Operand& operand, const Attempt& attempt) const;
  StoredType wanted_type(const BoundNode& node, const Operand& operand,
                         const Attempt& attempt) const;
  Desc common_source(const BoundNode& node, const Desc& own) const;

  const BoundGraph* graph_;
  const Placement* values_;
  const Settings* settings_;
  const dnnl::engine* engine_;
};

}  // namespace opscope::runner
