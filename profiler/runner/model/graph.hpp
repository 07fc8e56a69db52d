#pragma once

// A model in ONNX's terms, before any shape is known.

#include <map>
#include <variant>

#include "profiler/runner/model/tensor.hpp"

namespace opscope::runner {

struct Graph;
/// A branch of a node. Its inputs are the node's, which include all that it reads from outside.
using Subgraph = std::shared_ptr<const Graph>;

/// monostate stands for a kind of attribute that no supported op has.
using Attribute = std::variant<std::monostate, int64_t, float, std::string, Dims,
                               std::vector<float>, SharedTensor, Subgraph>;
using Attributes = std::map<std::string, Attribute>;

struct Node {
  std::string op, name;
  std::vector<std::string> inputs, outputs;  ///< an empty name is an optional one left out
  Attributes attributes;
  /// How many of the last outputs nothing reads. An op need not make those.
  size_t unread_outputs = 0;
};

struct DeclaredSize {
  std::optional<int64_t> size;
  std::string symbol;
  /// A built-in model's usual size, which may be changed.
  bool is_default = false;
};

struct DeclaredTensor {
  std::string name;
  ElementType element = ElementType::Float;
  std::optional<std::vector<DeclaredSize>> shape;
};

struct Graph {
  std::string name;  ///< for messages
  int64_t opset = 0;
  bool will_be_trained = false;  ///< so the mode that it was exported in does not matter
  std::vector<DeclaredTensor> inputs, outputs;
  std::map<std::string, SharedTensor> weights;
  std::vector<Node> nodes;

  /// Puts the nodes in an order that can run, and counts their outputs that nothing reads.
  /// Throws on a cycle, a value that nothing makes, or one that is made twice.
  void sort_and_check();
  /// All that tells it from another model, but for names and the values of large weights.
  std::string structure() const;
};

}  // namespace opscope::runner
