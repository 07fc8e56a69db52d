// An op on integers is defined here by way of floats. engine/int8.cpp puts it on oneDNN's int8
// kernels.

#include "profiler/runner/ops/quantization.hpp"

#include <algorithm>
#include <cmath>

#include "profiler/runner/ops/loops.hpp"

namespace opscope::runner {
namespace {

using Role = Operand::Role;

template <bool Quantizes, typename Element>
Kernel requantizing_kernel(const StridedLoop<3>& loop, float low, float high) {
  return [=](const Io& io) {
    loop.run([&](auto at, int64_t length, auto steps) {
      for (int64_t i = 0; i < length; ++i) {
        const auto value = static_cast<float>(io.in<Element>(0)[at[0] + i]);
        const float scale = io.in(1)[at[1] + i * steps[1]];
        const auto zero = static_cast<float>(
            io.in<Element>(2) != nullptr ? io.in<Element>(2)[at[2] + i * steps[2]] : 0);
        // In this order of max and min, a NaN becomes the lowest value.
        io.out()[at[0] + i] =
            Quantizes ? std::min(std::max(low, std::nearbyint(value / scale) + zero), high)
                      : (value - zero) * scale;
      }
    });
  };
}

BoundOp bind_requantization(OpContext& context, ElementType to) {
  const TensorType& x = context.input(0);
  const bool is_per_axis = context.float_input(1).count() != 1 ||
                           (context.has_input(2) && context.input(2).count() != 1);
  const int64_t axis = context.integer("axis", 1);
  if (context.integer("block_size", 0) != 0) throw Error("quantization in blocks is not supported");
  return requantization({context.value(0), context.value(1), context.value(2)}, to,
                        is_per_axis ? normalised_axis(axis, x.rank()) : 0);
}

BoundOp bind_quantize(OpContext& context) {
  context.float_input(0);
  context.ignore({"saturate"});  // for 8-bit floats
  const int64_t named = context.integer("output_dtype", 0);
  const TensorType to{context.has_input(2) ? context.input(2).element
                      : named != 0         ? element_type_from_onnx(named)
                                           : ElementType::UInt8};
  if (!to.is_8_bit()) throw Error("quantizing to {} is not supported", to_string(to.element));
  return bind_requantization(context, to.element);
}

BoundOp bind_dequantize(OpContext& context) {
  const TensorType& x = context.input(0);
  if (x.is_float() || (context.has_input(2) && context.input(2).element != x.element))
    throw Error("it takes integers, and a zero point of their type");
  return bind_requantization(context, ElementType::Float);
}

/// The scale and the zero point that fit a tensor, and 0, into uint8.
BoundOp bind_range_of_values(OpContext& context) {
  constexpr int64_t kPiece = 16384, kLevels = 255;
  const int64_t count = context.float_input(0).count();
  const auto ends =
      std::make_shared<std::vector<std::pair<float, float>>>((count + kPiece - 1) / kPiece);
  BoundOp op = BoundOp::with_kernel({ElementType::Float, {}}, [=](const Io& io) {
    parallel_for(std::ssize(*ends), kPiece, [&](int64_t piece) {
      (*ends)[piece] =
          extremes(io.in(0) + piece * kPiece, std::min(kPiece, count - piece * kPiece));
    });
    float low = 0, high = 0;
    for (const auto& [least, most] : *ends) low = std::min(low, least), high = std::max(high, most);
    const float scale = *io.out(0) = high > low ? (high - low) / kLevels : 1;
    *io.out(1) = std::min<float>(std::max(0.0F, std::nearbyint(-low / scale)), kLevels);
  });
  op.outputs.push_back({ElementType::UInt8, {}});
  op.why_not_onednn.clear();  // the conversion itself is oneDNN's
  return op;
}

BoundOp bind_whole_to_integers(OpContext& context) {
  const TensorType& x = context.float_input(0);
  BoundOp op =
      BoundOp::with_kernel({ElementType::Int32, x.dims}, [count = x.count()](const Io& io) {
        parallel_for(count, 1, [&](int64_t i) {
          io.out<int64_t>()[i] = static_cast<int32_t>(std::llround(io.in(0)[i]));
        });
      });
  op.conversion = BoundOp::Conversion::WholeToIntegers;
  return op;
}

constexpr const char *kRangeOfValues = "(range of values)",
                     *kWholeToIntegers = "(whole to integers)";

BoundOp bind_dynamic_quantize(OpContext& context) {
  context.float_input(0);
  return BoundOp::defined_as({.inputs = {{"x"}},
                              .outputs = {{"y"}, {"scale"}, {"zero"}},
                              .nodes = {{kRangeOfValues, "", {"x"}, {"scale", "zero"}},
                                        {"QuantizeLinear", "", {"x", "scale", "zero"}, {"y"}}}});
}

/// `op` on two tensors of integers, less their zero points, which may lie along these axes.
BoundOp bind_on_integers(OpContext& context, const char* op, int64_t first_axis,
                         int64_t second_axis) {
  static const SharedTensor one = scalar(1);
  if (!context.input(0).is_8_bit() || !context.input(1).is_8_bit())
    throw Error("it takes int8 or uint8");
  context.has_input(3);
  return BoundOp::defined_as(
      {.inputs = {{"a"}, {"b"}, {"a zero"}, {"b zero"}},
       .outputs = {{"y"}},
       .weights = {{"one", one}},
       .nodes = {
           {"DequantizeLinear", "", {"a", "one", "a zero"}, {"a float"}, {{"axis", first_axis}}},
           {"DequantizeLinear", "", {"b", "one", "b zero"}, {"b float"}, {{"axis", second_axis}}},
           {op, "", {"a float", "b float"}, {"y float"}, context.take_attributes()},
           {kWholeToIntegers, "", {"y float"}, {"y"}}}});
}

}  // namespace

BoundOp requantization(const std::array<const KnownValue*, 3>& inputs, ElementType to,
                       size_t axis) {
  const auto& [x, scale, zero] = inputs;
  const Dims dims = with_rank(x->type.dims, 1);
  const auto strides_of = [&](const KnownValue* parameter) {
    Dims strides(dims.size(), 0);
    if (parameter == nullptr || parameter->type.count() == 1) return strides;
    if (parameter->type.dims != Dims{dims[axis]})
      throw Error("a scale or zero point of shape {} is not supported for axis {} of {}",
                  shape_text(parameter->type.dims), axis, shape_text(dims));
    strides[axis] = 1;
    return strides;
  };
  const StridedLoop<3> loop(dims, {dense_strides(dims), strides_of(scale), strides_of(zero)});
  const bool quantizes = to != ElementType::Float;
  const float low = to == ElementType::Int8 ? -128 : 0;
  BoundOp op = BoundOp::with_kernel(
      {to, x->type.dims}, quantizes ? requantizing_kernel<true, float>(loop, low, low + 255)
                          : x->type.is_8_bit() ? requantizing_kernel<false, float>(loop, 0, 0)
                                               : requantizing_kernel<false, int64_t>(loop, 0, 0));
  op.conversion = quantizes ? BoundOp::Conversion::Quantize : BoundOp::Conversion::Dequantize;
  op.quantized_axis = axis;
  if (!x->type.is_held_as_float()) return op.lower({}, "32-bit integers");
  if (scale->type.count() != 1 || (zero != nullptr && zero->type.count() != 1))
    return op.lower({}, "a scale for each channel of an activation");
  Lowering lowering{
      {PrimitiveSpec::Kind::Requantization},
      {{0, Role::Source, dims}, {1, quantizes ? Role::Divisor : Role::Multiplier, {1}}},
      dims};
  if (scale->data)
    lowering.spec.multipliers = {quantizes ? 1 / scale->data->floats[0] : scale->data->floats[0]};
  if (zero != nullptr && (!zero->data || zero->data->floats[0] != 0))
    lowering.operands.push_back(
        {2, quantizes ? Role::ResultZeroPoint : Role::SourceZeroPoint, {1}});
  return op.lower(lowering);
}

BoundOp exact_integer_product(const BoundOp& on_floats, const TensorType& source) {
  // Each digit of the source, in this base, gives sums that a float holds.
  const int64_t base = std::max<int64_t>((1 << 24) / (255 * on_floats.terms_in_a_sum), 2);
  const int64_t inputs = source.count(), outputs = on_floats.outputs[0].count();
  BoundOp op(
      {ElementType::Int32, on_floats.outputs[0].dims}, [=, make = on_floats.reference]() -> Kernel {
        const auto digits = std::make_shared<std::vector<float>>(inputs);
        const auto sums = std::make_shared<std::vector<float>>(outputs);
        const auto part = std::make_shared<Io>(Io{{digits->data(), nullptr}, {sums->data()}});
        return [=, multiply = make()](const Io& io) {
          part->inputs[1] = io.in(1);
          for (int64_t place = 1; place <= 255; place *= base) {
            parallel_for(inputs, 1, [&](int64_t i) {
              (*digits)[i] = static_cast<float>(static_cast<int64_t>(io.in(0)[i]) / place % base);
            });
            multiply(*part);
            parallel_for(outputs, 1, [&](int64_t i) {
              int64_t& total = io.out<int64_t>()[i];
              total = static_cast<int32_t>((place > 1 ? total : 0) +
                                           place * static_cast<int64_t>((*sums)[i]));
            });
          }
        };
      });
  op.why_not_onednn = "its sums stay integers, and may be too large for a float";
  return op;
}

OpTable quantization_ops() {
  return {{"QuantizeLinear", bind_quantize},
          {"DequantizeLinear", bind_dequantize},
          {"DynamicQuantizeLinear", bind_dynamic_quantize},
          {"MatMulInteger", [](OpContext& c) { return bind_on_integers(c, "MatMul", -2, -1); }},
          {"ConvInteger", [](OpContext& c) { return bind_on_integers(c, "Conv", 1, 0); }}};
}

const OpTable& inner_ops() {
  static const OpTable table{{kRangeOfValues, bind_range_of_values},
                             {kWholeToIntegers, bind_whole_to_integers}};
  return table;
}

}  // namespace opscope::runner
