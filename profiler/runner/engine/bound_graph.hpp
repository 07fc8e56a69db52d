#pragma once

#include "profiler/runner/engine/evaluation.hpp"
#include "profiler/runner/model/feeds.hpp"

namespace opscope::runner {

using ValueId = size_t;
constexpr ValueId kNoValue = SIZE_MAX;

struct BoundNode {
  std::string type, layer;
  std::vector<ValueId> inputs, outputs;
  BoundOp op;
  const Node* origin;
  /// It does more than its reference kernel would, so only oneDNN can run it.
  bool is_fused = false;
  /// What a fused residual add adds.
  ValueId residual = kNoValue;
  enum class Stage : uint8_t {
    Forward,
    InputGradient,
    WeightGradient,
    Update
  } stage = Stage::Forward;
  /// It is one of the nodes that an op is defined by.
  bool is_inner = false;

  /// Null unless it runs on oneDNN as this kind of primitive.
  const Lowering* lowered_as(PrimitiveSpec::Kind kind) const {
    return op.onednn && op.onednn->spec.kind == kind ? &*op.onednn : nullptr;
  }
  /// `--reference-ops` keeps it off oneDNN.
  bool is_kept_off_onednn() const { return !op.onednn && op.why_not_onednn.empty(); }
  void add_operand(ValueId id, Operand::Role role, Dims dims) {
    op.onednn->operands.push_back({inputs.size(), role, std::move(dims)});
    inputs.push_back(id);
  }
};

/// Where a tensor of floats came from, if that was integers.
struct Dequantized {
  ValueId integers, scale, zero_point;  ///< the last may be kNoValue
  size_t axis;
};

/// A graph for one set of input shapes, with its constants folded and its dead nodes dropped.
struct BoundGraph {
  const Graph* origin = nullptr;
  std::vector<KnownValue> values;
  std::vector<BoundNode> nodes;
  std::vector<ValueId> inputs, outputs;
  std::vector<std::string> output_names;
  std::map<ValueId, Dequantized> dequantized;  ///< folded weights too
  std::set<std::string> warnings;

  ValueId add_constant(SharedTensor tensor);
  /// Empty unless it is one constant that is held as a float.
  std::optional<float> constant_scalar(ValueId id) const;
  /// Per value, the nodes that read it, once for each reading; an output has one more, past the
  /// end.
  std::vector<std::vector<size_t>> readers() const;
  /// Per value, its node; null for an input or a constant.
  std::vector<BoundNode*> makers();
  /// Not for a graph that trains, whose updates have no outputs.
  void drop_dead_nodes();
};

/// Constants that are derived from weights alone, shared by the graphs of all input shapes.
class DerivedConstants {
 public:
  const Tensors& get(const Node* maker, const Tensors& sources,
                     const std::function<Tensors()>& make);

 private:
  std::map<std::pair<const Node*, Tensors>, Tensors> made_;
};

BoundGraph bind_graph(const Graph& graph, const std::vector<Feed>& feeds, DerivedConstants& derived,
                      bool is_training = false);

}  // namespace opscope::runner
