#pragma once

// An op is one function and one entry in its file's table. Given a node and the shapes of its
// inputs, it checks them and gives the output shapes, the reference kernel, and the oneDNN
// primitive.

#include <array>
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
  /// It only sums the incoming gradient, and so reads none of the op's inputs.
  bool is_of_addend = false;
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
  /// Its whole result, if it has that without running.
  SharedTensor constant;
  /// In place of a kernel: a graph of other ops, whose inputs and outputs are this op's.
  Subgraph body;
  /// The body is the op's definition, so its nodes are shown as this one op.
  bool hides_body = false;
  /// For an op that works on one or two floats at a time.
  std::function<float(float, float)> per_element;
  /// WholeToIntegers casts floats that are known to be whole.
  enum class Conversion : uint8_t { None, Quantize, Dequantize, WholeToIntegers, ToFloats };
  Conversion conversion = Conversion::None;
  size_t quantized_axis = 0;
  int64_t terms_in_a_sum = 0;  ///< of a convolution or a product
  /// Its outputs' sizes are known only when it runs.
  bool is_deferred = false;

  BoundOp(TensorType output, std::function<Kernel()> make_kernel)
      : outputs{std::move(output)}, reference(std::move(make_kernel)) {}
  static BoundOp with_kernel(TensorType output, Kernel kernel);
  static BoundOp view(const TensorType& input, Dims dims);
  static BoundOp with_body(Subgraph graph);
  /// With a body that is hidden. Its nodes must be in order.
  static BoundOp defined_as(Graph graph);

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
  bool is_model_input = false;
  bool has_several_readers = false;  ///< told for weights only
  /// For a view: the value whose elements it has.
  std::optional<size_t> viewed;
  /// Where each step leaves a value whose sizes depend on the data. Its `type` is then empty.
  std::shared_ptr<SharedTensor> deferred;
};

/// Thrown by an op that cannot tell its outputs' sizes until the model runs.
struct NeedsData {};

class OpContext {
 public:
  OpContext(const Node& node, const Graph& model, std::vector<const KnownValue*> inputs,
            bool is_training = false)
      : node_(&node), model_(&model), inputs_(std::move(inputs)), is_training_(is_training) {}

  int64_t opset() const { return model_->opset; }
  /// For an op that meant something else before opset 7.
  void refuse_old_opset() const;
  bool is_training() const { return is_training_; }
  bool will_be_trained() const { return model_->will_be_trained; }
  size_t input_count() const { return inputs_.size(); }
  /// Up to the last one that something reads.
  size_t output_count() const { return node_->outputs.size() - node_->unread_outputs; }
  const std::vector<std::string>& declared_outputs() const { return node_->outputs; }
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
  /// Null for an input that is left out.
  const KnownValue* value(size_t index) const {
    return has_input(index) ? inputs_[index] : nullptr;
  }
  /// For an op whose outputs' sizes follow from its data. Throws NeedsData until that is there.
  SharedTensor data(size_t index) const;
  /// For parameters. These throw NeedsData too, but a model's input must be given beforehand.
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
  /// To hand on to a node of the op's body.
  const Attributes& take_attributes();
  /// An attribute or input from a later opset could change the result, so one that was not read is
  /// refused.
  void check_all_read() const;

  std::vector<std::string> warnings;

 private:
  const Tensor& required(size_t index) const;

  const Node* node_;
  const Graph* model_;
  std::vector<const KnownValue*> inputs_;
  bool is_training_;
  std::set<std::string> read_;
  mutable size_t inputs_asked_ = 0;
};

/// Runs `kernel` on these of the inputs, and on the outputs from `first_output` on.
Kernel rewired(Kernel kernel, std::vector<size_t> inputs, size_t first_output = 0);
/// Each position in `dims` is one of the first offsets, which count through `to`, plus one of the
/// second, which count through the axes that `to` is broadcast along.
std::array<std::vector<int64_t>, 2> reduction_offsets(const Dims& dims, const Dims& to);
/// Sums the first input, of shape `dims`, over the axes that `to` is broadcast along.
Kernel summing_kernel(const Dims& dims, const Dims& to, float factor = 1);

/// What a reduction's attributes and second input ask for.
struct ReducedAxes {
  std::vector<bool> is_reduced;
  bool keeps_dims = true;
  bool does_nothing = false;
};
ReducedAxes reduced_axes(OpContext& context);

/// Counts from the end if negative; throws if out of range.
size_t normalised_axis(int64_t axis, int64_t rank);
/// The product of dims[first, end).
int64_t product(const Dims& dims, size_t first, size_t end = SIZE_MAX);

/// Calls `action` with a float or an int64_t, whichever holds the type's elements.
template <typename Action>
Kernel for_element(const TensorType& type, Action action) {
  return type.is_held_as_float() ? Kernel(action(float{})) : Kernel(action(int64_t{}));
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
OpTable logic_ops();
OpTable reduction_ops();
OpTable indexing_ops();
OpTable selection_ops();
OpTable quantization_ops();
const OpTable& all_ops();
/// The parts of other ops' bodies that ONNX has no op for.
const OpTable& inner_ops();

}  // namespace opscope::runner
