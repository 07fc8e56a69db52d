#include "profiler/runner/ops/op.hpp"

#include <algorithm>
#include <cstring>

#include "profiler/runner/ops/loops.hpp"
#include "traces/support/text.hpp"

namespace opscope::runner {

BoundOp BoundOp::with_kernel(TensorType output, Kernel kernel) {
  return {std::move(output), [kernel = std::move(kernel)] { return kernel; }};
}

BoundOp BoundOp::view(const TensorType& input, Dims dims) {
  if (checked_count(dims) != input.count()) {
    throw Error("a tensor of shape {} cannot become {}", shape_text(input.dims), shape_text(dims));
  }
  BoundOp op = with_kernel({input.element, std::move(dims)}, [bytes = input.bytes()](const Io& io) {
    if (bytes > 0) std::memcpy(io.outputs[0], io.inputs[0], bytes);
  });
  op.is_view = true;
  op.gradients = {{{0}}};
  return op;
}

BoundOp BoundOp::with_body(Subgraph graph) {
  BoundOp op({}, nullptr);
  op.outputs.resize(graph->outputs.size());
  op.body = std::move(graph);
  return op;
}

BoundOp BoundOp::defined_as(Graph graph) {
  BoundOp op = with_body(std::make_shared<Graph>(std::move(graph)));
  op.hides_body = true;
  return op;
}

BoundOp& BoundOp::lower(Lowering lowering, const char* reason_against) {
  if (reason_against != nullptr) {
    why_not_onednn = reason_against;
  } else {
    onednn = std::move(lowering);
  }
  return *this;
}

const TensorType& OpContext::input(size_t index) const {
  if (!has_input(index)) throw Error("input {} is missing", index);
  return inputs_[index]->type;
}

const TensorType& OpContext::float_input(size_t index, int64_t least_rank) const {
  const TensorType& type = input(index);
  if (!type.is_float())
    throw Error("input {} is {}, and must be float32", index, to_string(type.element));
  if (type.rank() < least_rank) {
    throw Error("input {} has the shape {}, and needs at least {} dimensions", index,
                shape_text(type.dims), least_rank);
  }
  return type;
}

void OpContext::refuse_old_opset() const {
  constexpr int64_t kOldest = 7;
  if (opset() < kOldest)
    throw Error("it uses {} of opset {}; export it with opset {} or later", node_->op, opset(),
                kOldest);
}

SharedTensor OpContext::data(size_t index) const {
  input(index);
  if (!inputs_[index]->data) throw NeedsData();
  return inputs_[index]->data;
}

const Attributes& OpContext::take_attributes() {
  for (const auto& [name, value] : node_->attributes) read_.insert(name);
  return node_->attributes;
}

const Tensor& OpContext::required(size_t index) const {
  input(index);
  // Random values would make no sense as sizes.
  if (known(index) != nullptr || !inputs_[index]->is_model_input) return *data(index);
  throw Error(
      "input '{}' must be known before the model runs: a constant, or a model input given by "
      "--input",
      node_->inputs[index]);
}

Dims OpContext::integers(size_t index) const {
  if (input(index).is_held_as_float())
    throw Error("input {} is {}, and must hold integers", index, to_string(input(index).element));
  return required(index).integers;
}

std::vector<float> OpContext::floats(size_t index) const {
  float_input(index);
  return required(index).floats;
}

std::optional<Dims> OpContext::integers_from(const std::string& name, size_t index) {
  return has_input(index) ? integers(index) : attribute<Dims>(name);
}

std::string OpContext::choice(const std::string& name, const std::vector<std::string>& choices) {
  std::string value = attribute<std::string>(name).value_or(choices.front());
  if (std::ranges::find(choices, value) == choices.end()) {
    throw Error("{} '{}' is not supported ({} are)", name, value, join(choices, ", "));
  }
  return value;
}

void OpContext::check_all_read() const {
  if (inputs_.size() > inputs_asked_)
    throw Error("it has {} inputs, and the op takes {}", inputs_.size(), inputs_asked_);
  for (const auto& [name, value] : node_->attributes) {
    if (read_.contains(name)) continue;
    refuse_old_opset();
    throw Error("the attribute '{}' is not supported", name);
  }
}

Kernel rewired(Kernel kernel, std::vector<size_t> inputs, size_t first_output) {
  Io own{std::vector<const void*>(inputs.size()), {nullptr}};
  return [kernel = std::move(kernel), inputs = std::move(inputs), first_output,
          own](const Io& io) mutable {
    for (size_t i = 0; i < inputs.size(); ++i) own.inputs[i] = io.inputs[inputs[i]];
    own.outputs[0] = io.outputs[first_output];
    kernel(own);
  };
}

std::array<std::vector<int64_t>, 2> reduction_offsets(const Dims& dims, const Dims& to) {
  std::array<std::vector<int64_t>, 2> offsets{{{0}, {0}}};
  const Dims strides = dense_strides(dims);
  const Dims target = with_rank(to, dims.size());
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    std::vector<int64_t>& list = offsets[target[axis] != dims[axis] ? 1 : 0];
    require_memory(
        static_cast<double>(list.size() * sizeof(int64_t)) * static_cast<double>(dims[axis]),
        "the reference kernel's table");
    std::vector<int64_t> longer;
    for (const int64_t offset : list) {
      for (int64_t i = 0; i < dims[axis]; ++i) longer.push_back(offset + i * strides[axis]);
    }
    list = std::move(longer);
  }
  return offsets;
}

ReducedAxes reduced_axes(OpContext& context) {
  const TensorType& x = context.input(0);
  const Dims axes = context.integers_from("axes", 1).value_or(Dims{});
  ReducedAxes reduced{std::vector<bool>(x.dims.size(), axes.empty()),
                      context.integer("keepdims", 1) != 0,
                      context.integer("noop_with_empty_axes", 0) != 0 && axes.empty()};
  for (const int64_t axis : axes) reduced.is_reduced[normalised_axis(axis, x.rank())] = true;
  return reduced;
}

Kernel summing_kernel(const Dims& dims, const Dims& to, float factor) {
  auto offsets = reduction_offsets(dims, to);
  return [factor, kept = std::move(offsets[0]), summed = std::move(offsets[1])](const Io& io) {
    parallel_for(std::ssize(kept), std::ssize(summed), [&](int64_t i) {
      double sum = 0;
      for (const int64_t offset : summed) sum += io.in(0)[kept[i] + offset];
      io.out()[i] = static_cast<float>(sum * factor);
    });
  };
}

size_t normalised_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    throw Error("axis {} is out of range for {} dimensions", axis, rank);
  return static_cast<size_t>(axis < 0 ? axis + rank : axis);
}

int64_t product(const Dims& dims, size_t first, size_t end) {
  return checked_count({dims.begin() + static_cast<ptrdiff_t>(first),
                        dims.begin() + static_cast<ptrdiff_t>(std::min(end, dims.size()))});
}

const OpTable& all_ops() {
  static const OpTable table = [] {
    OpTable all;
    for (OpTable part :
         {convolution_ops(), matrix_ops(), pooling_ops(), batch_norm_ops(), normalization_ops(),
          activation_ops(), arithmetic_ops(), shape_ops(), movement_ops(), resize_ops(),
          logic_ops(), reduction_ops(), indexing_ops(), selection_ops(), quantization_ops()}) {
      all.merge(part);
    }
    return all;
  }();
  return table;
}

}  // namespace opscope::runner
