// Element-wise ops of several inputs, with broadcasting.

#include <algorithm>
#include <cmath>

#include "profiler/runner/ops/broadcasting.hpp"

namespace opscope::runner {
namespace {

using Kind = PrimitiveSpec::Kind;
using Role = Operand::Role;

/// Wraps on overflow and gives 0 for what has no integer value, where C++ would be undefined.
int64_t to_integer(double value) {
  return std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : 0;
}
uint64_t wrapping(int64_t value) { return static_cast<uint64_t>(value); }
float wrapping(float value) { return value; }
float quotient(float a, float b) { return a / b; }
int64_t quotient(int64_t a, int64_t b) {
  return b == 0 ? 0 : b == -1 ? static_cast<int64_t>(-wrapping(a)) : a / b;
}
float truncated_remainder(float a, float b) { return std::fmod(a, b); }
int64_t truncated_remainder(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

/// oneDNN has fast kernels for a second input with a value for each channel, of each image or of
/// all. Merging axes turns a transformer's bias, and its mask, into one of those.
void merge_axes(Dims& whole, Dims& part) {
  Dims merged_whole, merged_part;
  for (size_t i = 0; i < whole.size(); ++i) {
    if (whole[i] == 1) continue;
    if (merged_part.empty() || (merged_part.back() == 1) != (part[i] == 1))
      merged_whole.push_back(1), merged_part.push_back(1);
    merged_whole.back() *= whole[i];
    merged_part.back() *= part[i];
  }
  // One that lies along an image's channels must keep its axes, and so its layout.
  if (whole.size() < 3 || whole == part || checked_count(part) == 1 ||
      (part[1] > 1 && product(part, 2) == 1))
    return;
  // The second axis is the channels'.
  const size_t rank = merged_part.size() == 2 && merged_part[1] == 1 ? 3 : 0;
  whole = with_rank(merged_whole, rank);
  part = with_rank(merged_part, rank);
}

/// oneDNN broadcasts its second input only.
template <typename Function>
BoundOp bind_binary(const OpContext& context, Kind kind, Function function) {
  BoundOp op = bind_pair(context, function);
  Dims dims = with_rank(op.outputs[0].dims, 1);
  const auto operand = [&](size_t i, Role role) {
    return Operand{i, role, with_rank(context.input(i).dims, dims.size())};
  };
  const Role second = kind == Kind::Prelu ? Role::Weights : Role::Source;
  std::vector operands{operand(0, Role::Source), operand(1, second)};
  if (operands[0].dims != dims && (kind == Kind::Add || kind == Kind::Multiply))
    std::swap(operands[0], operands[1]);
  if (operands[0].dims == dims && kind != Kind::Prelu) {
    merge_axes(dims, operands[1].dims);
    operands[0].dims = dims;
  }
  op.per_element = function;
  return op.lower({{kind}, operands, dims}, !op.outputs[0].is_float() ? "integers"
                                            : operands[0].dims != dims
                                                ? "a first input that is broadcast"
                                                : nullptr);
}

BoundOp bind_add(OpContext& context) {
  BoundOp op =
      bind_binary(context, Kind::Add, [](auto a, auto b) { return wrapping(a) + wrapping(b); });
  for (size_t i = 0; i < 2; ++i) {
    op.gradients.push_back({.of = {i}, .is_of_addend = true});
    if (context.input(i).count() == op.outputs[0].count()) continue;
    op.gradients.back().reference = [dims = op.outputs[0].dims, to = context.input(i).dims] {
      return summing_kernel(dims, to);
    };
  }
  return op;
}

/// Of any number of inputs, two at a time.
template <typename Function>
BoundOp bind_extreme(OpContext& context, const char* name, Kind kind, Function function) {
  const size_t count = context.input_count();
  if (count <= 1) return BoundOp::view(context.input(0), context.input(0).dims);
  if (count == 2) return bind_binary(context, kind, function);
  Graph body{.inputs = {{"to 0"}}, .outputs = {{fmt::format("to {}", count - 1)}}};
  for (size_t i = 1; i < count; ++i) {
    context.input(i);
    body.inputs.push_back({std::to_string(i)});
    body.nodes.push_back(
        {name, "", {fmt::format("to {}", i - 1), std::to_string(i)}, {fmt::format("to {}", i)}});
  }
  return BoundOp::defined_as(std::move(body));
}

BoundOp bind_pow(OpContext& context) {
  const TensorType& base = context.input(0);
  const TensorType& exponent = context.input(1);
  if (base.is_8_bit()) throw Error("arithmetic on {} is not supported", to_string(base.element));
  const Dims dims = broadcast_shape(base.dims, exponent.dims);
  const auto loop = broadcast_loop(base.dims, exponent.dims, dims);
  BoundOp op = BoundOp::with_kernel(
      {base.element, dims}, for_element(base, [&]<typename Base>(Base) {
        return for_element(exponent, [&]<typename Exponent>(Exponent) {
          return [=](const Io& io) {
            combine(loop, io.in<Base>(0), io.in<Exponent>(1), io.out<Base>(),
                    [](Base x, Exponent y) {
                      if constexpr (std::is_same_v<Base, float>) {
                        return y == 2 ? x * x : std::pow(x, static_cast<float>(y));
                      } else {
                        return to_integer(std::pow(static_cast<double>(x), static_cast<double>(y)));
                      }
                    });
          };
        });
      }));
  if (!base.is_float() || !exponent.is_float() || exponent.count() != 1 ||
      context.known(1) == nullptr) {
    return op.lower({}, "an exponent that is not one constant float");
  }
  op.per_element = [](float x, float y) { return std::pow(x, y); };
  const Dims view = with_rank(dims, 1);
  return op.lower({{.activation = {Activation::Kind::Pow, 1, context.floats(1)[0]}},
                   {{0, Role::Source, view}},
                   view});
}

BoundOp bind_mod(OpContext& context) {
  const bool takes_divisors_sign = context.integer("fmod", 0) == 0;
  return bind_pair(context, [=](auto a, auto b) {
    const auto remainder = truncated_remainder(a, b);
    return takes_divisors_sign && remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b
                                                                               : remainder;
  });
}

BoundOp bind_sum(OpContext& context) {
  Dims dims = context.float_input(0).dims;
  if (context.input_count() == 1) return BoundOp::view(context.input(0), dims);
  for (size_t i = 1; i < context.input_count(); ++i)
    dims = broadcast_shape(dims, context.float_input(i).dims);
  std::vector<StridedLoop<3>> loops;
  Lowering lowering{{context.input_count() == 2 ? Kind::Add : Kind::Sum}};
  bool broadcasts = dims.empty();
  for (size_t i = 0; i < context.input_count(); ++i) {
    if (i > 0)
      loops.push_back(
          broadcast_loop(i == 1 ? context.input(0).dims : dims, context.input(i).dims, dims));
    lowering.operands.push_back({i});
    broadcasts |= context.input(i).dims != dims;
  }
  const auto kernel = [=](const Io& io) {
    for (size_t i = 0; i < loops.size(); ++i)
      combine(loops[i], i == 0 ? io.in(0) : io.out(), io.in(i + 1), io.out(), std::plus());
  };
  return BoundOp::with_kernel({ElementType::Float, dims}, kernel)
      .lower(lowering, broadcasts ? "inputs that are broadcast" : nullptr);
}

BoundOp bind_cast(OpContext& context) {
  const TensorType& x = context.input(0);
  const ElementType to = element_type_from_onnx(context.integer("to", 0));
  context.ignore({"saturate", "round_mode"});  // for 8-bit floats
  if (to == x.element) return BoundOp::view(x, x.dims);
  BoundOp op = BoundOp::with_kernel(
      {to, x.dims}, for_element(x, [&]<typename From>(From) {
        return [=, count = x.count()](const Io& io) {
          parallel_for(count, 1, [&](int64_t i) {
            const From value = io.in<From>(0)[i];
            if (to == ElementType::Float) {
              io.out()[i] = static_cast<float>(value);
              return;
            }
            const int64_t whole = std::is_same_v<From, float>
                                      ? to_integer(static_cast<double>(value))
                                      : static_cast<int64_t>(value);
            if (to == ElementType::Int8 || to == ElementType::UInt8) {
              io.out()[i] = to == ElementType::Int8 ? static_cast<int8_t>(whole)
                                                    : static_cast<uint8_t>(whole);
              return;
            }
            io.out<int64_t>()[i] = to == ElementType::Bool    ? int64_t{value != 0}
                                   : to == ElementType::Int32 ? static_cast<int32_t>(whole)
                                                              : whole;
          });
        };
      }));
  if (to == ElementType::Float) op.conversion = BoundOp::Conversion::ToFloats;
  return op;
}

}  // namespace

OpTable arithmetic_ops() {
  return {{"Add", bind_add},
          {"Sub",
           [](OpContext& c) {
             return bind_binary(c, Kind::Subtract,
                                [](auto a, auto b) { return wrapping(a) - wrapping(b); });
           }},
          {"Mul",
           [](OpContext& c) {
             return bind_binary(c, Kind::Multiply,
                                [](auto a, auto b) { return wrapping(a) * wrapping(b); });
           }},
          {"Div",
           [](OpContext& c) {
             return bind_binary(c, Kind::Divide, [](auto a, auto b) { return quotient(a, b); });
           }},
          {"PRelu",
           [](OpContext& c) {
             c.refuse_old_opset();
             broadcast_strides(c.float_input(1).dims, c.float_input(0).dims);
             return bind_binary(c, Kind::Prelu,
                                [](auto x, auto slope) { return x < 0 ? slope * x : x; });
           }},
          {"Max",
           [](OpContext& c) {
             return bind_extreme(c, "Max", Kind::Maximum,
                                 [](auto a, auto b) { return a > b || std::isnan(a) ? a : b; });
           }},
          {"Min",
           [](OpContext& c) {
             return bind_extreme(c, "Min", Kind::Minimum,
                                 [](auto a, auto b) { return a < b || std::isnan(a) ? a : b; });
           }},
          {"Pow", bind_pow},
          {"Mod", bind_mod},
          {"Sum", bind_sum},
          {"Cast", bind_cast}};
}

}  // namespace opscope::runner
