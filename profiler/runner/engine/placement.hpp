#pragma once

#include "profiler/runner/engine/program.hpp"

namespace opscope::runner {

/// Empty for what no primitive can take.
Desc plain_for(const TensorType& type);

/// What a primitive takes a tensor of this type in, unless it computes in bf16.
StoredType stored_type(const TensorType& type);

/// Where each value lies while a graph is compiled, and the reorders that get it into another
/// layout.
class Placement {
 public:
  Placement(const BoundGraph& graph, const Settings& settings, Device& device, Program& program);

  /// A weight or an input, in its own memory.
  void place(ValueId id, const SharedTensor& tensor);
  void define(ValueId id, const Placed& placed);
  void define_view(ValueId id, ValueId of);

  /// As it was produced.
  const Placed& own(ValueId id) const { return versions_[id].front(); }
  /// No view, input or weight shares its storage.
  bool owns_storage(ValueId id) const { return owns_storage_[id]; }
  Placed in_layout(ValueId id, const Desc& desc);
  /// As reference kernels take it.
  Placed plain(ValueId id) { return in_layout(id, plain_for(graph_->values[id].type)); }
  /// In row-major order, and in the type that it has.
  Placed dense(ValueId id);
  /// One number, as the reciprocal or the s32 that a primitive's attributes take.
  Placed parameter(ValueId id, Operand::Role role);
  Placed converted(const Placed& from, const Desc& to, bool is_constant = false);
  /// What was read since the last call. A view that keeps its layout counts as its source.
  std::vector<Read> take_reads() { return std::exchange(reads_, {}); }

 private:
  ValueId source_of(ValueId id) const { return sources_.contains(id) ? sources_.at(id) : id; }
  const BoundGraph* graph_;
  const Settings* settings_;
  Device* device_;
  Program* program_;
  std::vector<std::vector<Placed>> versions_;
  std::vector<bool> owns_storage_;
  std::map<ValueId, ValueId> sources_;  ///< of views
  std::vector<Read> reads_;
};

}  // namespace opscope::runner
