#pragma once

#include "profiler/runner/model/feeds.hpp"
#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {

using ValueId = size_t;
constexpr ValueId kNoValue = SIZE_MAX;

struct BoundNode {
  std::string type, layer;
  std::vector<ValueId> inputs, outputs;
  BoundOp op;
  const Node* origin;
  bool is_fused = false;
  /// What a fused residual add adds.
  ValueId residual = kNoValue;
  enum class Stage : uint8_t {
    Forward,
    InputGradient,
    WeightGradient,
    Update
  } stage = Stage::Forward;
};

/// A graph for one set of input shapes, with its constants folded and its dead nodes dropped.
struct BoundGraph {
  const Graph* origin = nullptr;
  std::vector<KnownValue> values;
  std::vector<BoundNode> nodes;
  std::vector<ValueId> inputs, outputs;
  std::vector<std::string> output_names;

  ValueId add_constant(SharedTensor tensor);
  /// Per value, the nodes that read it, once for each reading; an output has one more, past the
  /// end.
  std::vector<std::vector<size_t>> readers() const;
};

/// Constants that are derived from weights alone, shared by the graphs of all input shapes.
class DerivedConstants {
 public:
  using Tensors = std::vector<SharedTensor>;
  const Tensors& get(const Node* maker, const Tensors& sources,
                     const std::function<Tensors()>& make);

 private:
  std::map<std::pair<const Node*, Tensors>, Tensors> made_;
};

BoundGraph bind_graph(const Graph& graph, const std::vector<Feed>& feeds, DerivedConstants& derived,
                      bool is_training = false);

}  // namespace opscope::runner
