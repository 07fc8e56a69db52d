// Ops that move no data: views, branches, and constants that fold when the model loads.

#include <algorithm>
#include <cmath>

#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {
namespace {

BoundOp constant(const SharedTensor& tensor) {
  BoundOp op(tensor->type, nullptr);
  op.constant = tensor;
  return op;
}

template <typename Element>
SharedTensor tensor_of(const std::vector<Element>& values, bool is_scalar = false) {
  constexpr bool kIsFloat = std::is_same_v<Element, float>;
  auto tensor =
      std::make_shared<Tensor>(TensorType{kIsFloat ? ElementType::Float : ElementType::Int64,
                                          is_scalar ? Dims{} : Dims{std::ssize(values)}});
  std::ranges::copy(values, static_cast<Element*>(tensor->data()));
  return tensor;
}

BoundOp bind_constant(OpContext& context) {
  if (const auto value = context.attribute<SharedTensor>("value")) return constant(*value);
  if (const auto value = context.attribute<float>("value_float"))
    return constant(tensor_of<float>({*value}, true));
  if (const auto value = context.attribute<int64_t>("value_int"))
    return constant(tensor_of<int64_t>({*value}, true));
  if (const auto values = context.attribute<std::vector<float>>("value_floats"))
    return constant(tensor_of(*values));
  if (const auto values = context.attribute<Dims>("value_ints"))
    return constant(tensor_of(*values));
  throw Error("it has no dense numeric value");
}

BoundOp bind_constant_of_shape(OpContext& context) {
  const SharedTensor value =
      context.attribute<SharedTensor>("value").value_or(tensor_of<float>({0}));
  if (value->type.count() != 1) throw Error("value must hold one element");
  const TensorType output{value->type.element, context.integers(0)};
  BoundOp op = BoundOp::with_kernel(
      output, for_element(output, [&]<typename Element>(Element) {
        return [count = output.count(), fill = *static_cast<const Element*>(value->data())](
                   const Io& io) { std::fill_n(io.out<Element>(), count, fill); };
      }));
  op.ignores_input_values = true;
  return op;
}

BoundOp bind_shape(OpContext& context) {
  const TensorType& x = context.input(0);
  const auto bound = [&](const char* name, int64_t fallback) {
    const int64_t index = context.integer(name, fallback);
    return std::clamp<int64_t>(index < 0 ? index + x.rank() : index, 0, x.rank());
  };
  const int64_t first = bound("start", 0);
  return constant(tensor_of(
      Dims(x.dims.begin() + first, x.dims.begin() + std::max(first, bound("end", x.rank())))));
}

BoundOp bind_range(OpContext& context) {
  const ElementType type = context.input(0).element;
  for (size_t i = 0; i < 3; ++i) {
    if (context.input(i).count() != 1 || context.input(i).element != type)
      throw Error("start, limit and delta must be single values of one type");
  }
  const auto number = [&](size_t i) -> long double {
    return context.input(0).is_float() ? static_cast<long double>(context.floats(i)[0])
                                       : context.integers(i)[0];
  };
  const long double start = number(0), delta = number(2);
  const long double count = std::ceil((number(1) - start) / delta);
  if (!(std::abs(count) < 0x1p62)) throw Error("its delta is 0, or it has no end");
  const TensorType output{type, {std::max<int64_t>(static_cast<int64_t>(count), 0)}};
  return BoundOp::with_kernel(output, for_element(output, [&]<typename Element>(Element) {
                                return [=](const Io& io) {
                                  for (int64_t i = 0; i < output.dims[0]; ++i)
                                    io.out<Element>()[i] = static_cast<Element>(start + i * delta);
                                };
                              }));
}

/// Only the branch that is taken gets bound, since the other need not fit these sizes.
BoundOp bind_if(OpContext& context) {
  if (context.input(0).element != ElementType::Bool || context.input(0).count() != 1)
    throw Error("its condition must be one boolean");
  const auto if_true = context.attribute<Subgraph>("then_branch");
  const auto if_false = context.attribute<Subgraph>("else_branch");
  if (!if_true || !if_false) throw Error("it needs then_branch and else_branch");
  context.has_input(context.input_count() - 1);  // the branches read the rest
  return BoundOp::with_body(context.data(0)->integers[0] != 0 ? *if_true : *if_false);
}

BoundOp bind_reshape(OpContext& context) {
  const TensorType& x = context.input(0);
  Dims dims = context.integers(1);
  const bool copies_zeros = context.integer("allowzero", 0) == 0;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == 0 && copies_zeros)
      dims[i] = x.dims[normalised_axis(static_cast<int64_t>(i), x.rank())];
  }
  if (const auto open = std::ranges::find(dims, -1); open != dims.end()) {
    *open = 1;
    *open = x.count() / std::max<int64_t>(checked_count(dims), 1);
  }
  return BoundOp::view(x, dims);
}

BoundOp bind_flatten(OpContext& context) {
  const TensorType& x = context.input(0);
  const int64_t axis = context.integer("axis", 1);
  const size_t cut = axis == x.rank() ? x.dims.size() : normalised_axis(axis, x.rank());
  return BoundOp::view(x, {product(x.dims, 0, cut), product(x.dims, cut)});
}

BoundOp bind_squeeze(OpContext& context) {
  const TensorType& x = context.input(0);
  const Dims axes = context.integers_from("axes", 1).value_or(Dims{});
  Dims dims = x.dims;
  for (const int64_t axis : axes) {
    const size_t index = normalised_axis(axis, x.rank());
    if (x.dims[index] != 1)
      throw Error("axis {} of the shape {} is not 1", axis, shape_text(x.dims));
    dims[index] = -1;
  }
  std::erase(dims, axes.empty() ? 1 : -1);
  return BoundOp::view(x, dims);
}

BoundOp bind_unsqueeze(OpContext& context) {
  const TensorType& x = context.input(0);
  const Dims axes = context.integers_from("axes", 1).value_or(Dims{});
  std::set<size_t> added;
  for (const int64_t axis : axes) added.insert(normalised_axis(axis, x.rank() + std::ssize(axes)));
  if (added.size() != axes.size() || axes.empty()) throw Error("axes must name each new axis once");
  Dims dims = x.dims;
  for (const size_t index : added) dims.insert(dims.begin() + static_cast<ptrdiff_t>(index), 1);
  return BoundOp::view(x, dims);
}

BoundOp bind_dropout(OpContext& context) {
  const TensorType& x = context.float_input(0);
  context.refuse_old_opset();
  context.ignore({"ratio", "seed"});
  const bool trains = context.has_input(2) && context.integers(2) != Dims{0};
  if (trains && (!context.has_input(1) || context.floats(1) != std::vector<float>{0})) {
    throw Error("training mode is not supported; export the model in evaluation mode");
  }
  if (context.output_count() < 2) return BoundOp::view(x, x.dims);
  if (context.opset() < 10) throw Error("the mask of opsets before 10 is not supported");
  BoundOp op = BoundOp::with_kernel(x, [count = x.count()](const Io& io) {
    std::copy_n(io.in(0), count, io.out());
    if (auto* mask = io.out<int64_t>(1)) std::fill_n(mask, count, 1);
  });
  op.outputs.push_back({ElementType::Bool, x.dims});
  return op;
}

}  // namespace

OpTable shape_ops() {
  return {
      {"Constant", bind_constant},
      {"ConstantOfShape", bind_constant_of_shape},
      {"Shape", bind_shape},
      {"Size",
       [](OpContext& context) {
         return constant(tensor_of<int64_t>({context.input(0).count()}, true));
       }},
      {"Range", bind_range},
      {"If", bind_if},
      {"Reshape", bind_reshape},
      {"Flatten", bind_flatten},
      {"Squeeze", bind_squeeze},
      {"Unsqueeze", bind_unsqueeze},
      {"Identity",
       [](OpContext& context) { return BoundOp::view(context.input(0), context.input(0).dims); }},
      {"Dropout", bind_dropout}};
}

}  // namespace opscope::runner
