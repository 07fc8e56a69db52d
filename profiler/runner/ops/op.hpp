#pragma once

// An op is one function and one entry in its file's table. Given a node and the shapes of its
// inputs, it checks them and gives the output shapes, the reference kernel, and the oneDNN
// primitive.

#include <functional>
#include <set>
#include <span>

#include "profiler/runner/model/graph.hpp"
#include "profiler/runner/ops/primitive_spec.hpp"
#include "traces/support/error.hpp"

namespace opscope::runner {

/// Dense row-major tensors; an absent input is null.
struct Io {
  std::vector<const void*> inputs;
  std::vector<void*> outputs;

  template <typename Element = float>
  const Element* in(size_t index) const {
    return index < inputs.size() ? static_cast<const Element*>(inputs[index]) : nullptr;
  }
  template <typename Element = float>
  Element* out(size_t index = 0) const {
    return index < outputs.size() ? static_cast<Element*>(outputs[index]) : nullptr;
  }
};

/// Allocates nothing when it runs.
using Kernel = std::function<void(const Io&)>;

/// The gradient of some of an op's inputs.
struct Gradient {
  std::vector<size_t> of;
  /// Its inputs are the first output's gradient, the op's inputs, and the op's further outputs.
  /// Null where the incoming gradient passes through as it is.
  std::function<Kernel()> reference;
};

struct BoundOp {
  std::vector<TensorType> outputs;
  /// Makes the kernel, with any tables and workspace that it needs, only if it is going to run.
  std::function<Kernel()> reference;
  std::optional<Lowering> onednn;
  std::string why_not_onednn = "oneDNN has no such primitive";
  /// The output is the first input's bytes under the output's sizes.
  bool is_view = false;
  /// The result depends on shapes and attributes alone, so it folds whatever the inputs hold.
  bool ignores_input_values = false;
  /// Empty for an op that cannot be trained through. oneDNN's backward pass follows from `onednn`.
  std::vector<Gradient> gradients;
  /// Of a batch normalization: how much of its running statistics a training step keeps.
  std::optional<float> momentum;

  BoundOp(TensorType output, std::function<Kernel()> make_kernel)
      : outputs{std::move(output)}, reference(std::move(make_kernel)) {}
  static BoundOp with_kernel(TensorType output, Kernel kernel);
  static BoundOp view(const TensorType& input, Dims dims);

  /// Takes the lowering unless there is a reason against it.
  BoundOp& lower(Lowering lowering, const char* reason_against = nullptr);
};

/// A value as an op sees it while the graph is bound to its input shapes.
struct KnownValue {
  TensorType type;
  SharedTensor data;  ///< for weights, folded values and inputs from a file
  bool is_constant = false;
  std::string name;
  /// `data` changes between steps: a trained weight, a running statistic or a target.
  bool is_variable = false;
};

class OpContext {
 public:
  OpContext(const Node& node, int64_t opset, std::vector<const KnownValue*> inputs,
            bool is_training = false)
      : node_(&node), opset_(opset), inputs_(std::move(inputs)), is_training_(is_training) {}

  int64_t opset() const { return opset_; }
  bool is_training() const { return is_training_; }
  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return node_->outputs.size(); }
  bool has_input(size_t index) const {
    inputs_asked_ = std::max(inputs_asked_, index + 1);
    return index < inputs_.size() && inputs_[index] != nullptr;
  }
  const TensorType& input(size_t index) const;
  const TensorType& float_input(size_t index, int64_t least_rank = 0) const;
  /// Null unless the input's value is known before the model runs.
  const Tensor* known(size_t index) const {
    return has_input(index) ? inputs_[index]->data.get() : nullptr;
  }
  /// These throw unless it is.
  Dims integers(size_t index) const;
  std::vector<float> floats(size_t index) const;
  /// From an attribute in older opsets, and from an input in newer ones.
  std::optional<Dims> integers_from(const std::string& name, size_t index);

  template <typename Type>
  std::optional<Type> attribute(const std::string& name) {
    read_.insert(name);
    const auto found = node_->attributes.find(name);
    if (found == node_->attributes.end()) return std::nullopt;
    if (const Type* value = std::get_if<Type>(&found->second)) return *value;
    throw Error("the attribute '{}' has the wrong type", name);
  }
  int64_t integer(const std::string& name, int64_t fallback) {
    return attribute<int64_t>(name).value_or(fallback);
  }
  float number(const std::string& name, float fallback) {
    return attribute<float>(name).value_or(fallback);
  }
  /// One of `choices`, the first by default.
  std::string choice(const std::string& name, const std::vector<std::string>& choices);
  /// For attributes that have no effect on what the runner computes.
  void ignore(std::initializer_list<const char*> names) {
    read_.insert(names.begin(), names.end());
  }
  /// An attribute or input from a later opset could change the result, so one that was not read is
  /// refused.
  void check_all_read() const;

 private:
  const Tensor& required(size_t index) const;

  const Node* node_;
  int64_t opset_;
  std::vector<const KnownValue*> inputs_;
  bool is_training_;
  std::set<std::string> read_;
  mutable size_t inputs_asked_ = 0;
};

/// Runs `kernel` on these of the inputs, and on the outputs from `first_output` on.
Kernel rewired(Kernel kernel, std::vector<size_t> inputs, size_t first_output = 0);
/// Sums the first input, of shape `dims`, over the axes that `to` is broadcast along.
Kernel summing_kernel(const Dims& dims, const Dims& to, float factor = 1);

/// Counts from the end if negative; throws if out of range.
size_t normalised_axis(int64_t axis, int64_t rank);
/// The product of dims[first, end).
int64_t product(const Dims& dims, size_t first, size_t end = SIZE_MAX);

/// Calls `action` with a float or an int64_t, whichever holds the type's elements.
template <typename Action>
Kernel for_element(const TensorType& type, Action action) {
  return type.is_float() ? Kernel(action(float{})) : Kernel(action(int64_t{}));
}

using BindOp = BoundOp (*)(OpContext&);
using OpTable = std::map<std::string, BindOp>;

OpTable convolution_ops();
OpTable matrix_ops();
OpTable pooling_ops();
OpTable batch_norm_ops();
OpTable normalization_ops();
OpTable activation_ops();
OpTable arithmetic_ops();
OpTable shape_ops();
OpTable movement_ops();
OpTable resize_ops();
const OpTable& all_ops();

}  // namespace opscope::runner
