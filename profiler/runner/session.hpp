#pragma once

#include "profiler/runner/engine/bound_graph.hpp"
#include "profiler/runner/engine/settings.hpp"

namespace opscope::runner {

/// One set of input shapes.
struct Batch {
  std::vector<Feed> feeds;
  /// In a session that trains: only the forward pass and the loss, with the running statistics.
  bool is_evaluation = false;
};

/// What one node produced, in NCHW.
struct NodeResults {
  std::string op, layer;
  BoundNode::Stage stage;
  std::vector<std::pair<ValueId, SharedTensor>> values;
};

/// A model that is ready to run. All checking and allocation is done when it is made.
class Session {
 public:
  Session(const Graph& graph, const std::vector<Batch>& batches, const Settings& settings);
  ~Session();

  /// Runs a batch, as one marked step.
  void step(size_t batch);
  /// Runs a batch, and shows each node's results to `inspect`. One that it replaces is what the
  /// later nodes get.
  void inspect(size_t batch, const std::function<void(NodeResults&)>& inspect);

  /// What a batch's loss is measured against.
  Tensor& target(size_t batch);
  /// The model's outputs; then in training "loss" and the gradients.
  const std::vector<std::string>& output_names(size_t batch) const;
  const TensorType& output_type(size_t batch, size_t index) const;
  /// Of the step that ran last.
  Tensor output(size_t batch, size_t index) const;
  std::map<std::string, SharedTensor> variables() const;
  /// "Erf x12 (oneDNN has no such primitive)"; empty if no op fell back.
  std::string fallbacks() const;
  std::set<std::string> warnings() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opscope::runner
