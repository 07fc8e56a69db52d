// Element-wise ops of several inputs, with broadcasting.

#include <algorithm>
#include <cmath>

#include "profiler/runner/ops/loops.hpp"
#include "profiler/runner/ops/op.hpp"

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

StridedLoop<3> broadcast_loop(const Dims& a, const Dims& b, const Dims& output) {
  return {output,
          {broadcast_strides(a, output), broadcast_strides(b, output), dense_strides(output)}};
}

template <typename Result, typename A, typename B, typename Function>
void combine(const StridedLoop<3>& loop, const A* all_a, const B* all_b, Result* all_out,
             Function function) {
  loop.run([&](auto offsets, int64_t length, auto steps) {
    const A* a = all_a + offsets[0];
    const B* b = all_b + offsets[1];
    Result* out = all_out + offsets[2];
    // The first two cases are there to be vectorised.
    if (steps[0] == 1 && steps[1] == 1) {
      for (int64_t i = 0; i < length; ++i) out[i] = static_cast<Result>(function(a[i], b[i]));
    } else if (steps[0] == 1) {
      for (int64_t i = 0; i < length; ++i) out[i] = static_cast<Result>(function(a[i], *b));
    } else {
      for (int64_t i = 0; i < length; ++i)
        out[i] = static_cast<Result>(function(a[i * steps[0]], b[i * steps[1]]));
    }
  });
}

template <bool Compares = false, typename Function>
BoundOp bind_pair(const OpContext& context, Function function) {
  const TensorType& a = context.input(0);
  const TensorType& b = context.input(1);
  if (a.element != b.element)
    throw Error("the inputs are {} and {}, and must have one type", to_string(a.element),
                to_string(b.element));
  const Dims dims = broadcast_shape(a.dims, b.dims);
  return BoundOp::with_kernel(
      {Compares ? ElementType::Bool : a.element, dims},
      for_element(a, [&]<typename Element>(Element) {
        using Result = std::conditional_t<Compares, int64_t, Element>;
        return [=, loop = broadcast_loop(a.dims, b.dims, dims)](const Io& io) {
          combine(loop, io.in<Element>(0), io.in<Element>(1), io.out<Result>(), function);
        };
      }));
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
  // oneDNN has a fast kernel for a bias per channel, which a transformer's is once it is a matrix.
  if (dims.size() == 3 && operands[0].dims == dims && operands[1].dims == Dims{1, 1, dims[2]}) {
    operands[0].dims = dims = {dims[0] * dims[1], dims[2]};
    operands[1].dims = {1, dims[1]};
  }
  return op.lower({{kind}, operands, dims}, !op.outputs[0].is_float() ? "integers"
                                            : operands[0].dims != dims
                                                ? "a first input that is broadcast"
                                                : nullptr);
}

BoundOp bind_add(OpContext& context) {
  BoundOp op =
      bind_binary(context, Kind::Add, [](auto a, auto b) { return wrapping(a) + wrapping(b); });
  for (size_t i = 0; i < 2; ++i) {
    op.gradients.push_back({{i}});
    if (context.input(i).count() == op.outputs[0].count()) continue;
    op.gradients.back().reference = [dims = op.outputs[0].dims, to = context.input(i).dims] {
      return summing_kernel(dims, to);
    };
  }
  return op;
}

BoundOp bind_pow(OpContext& context) {
  const TensorType& base = context.input(0);
  const TensorType& exponent = context.input(1);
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

BoundOp bind_where(OpContext& context) {
  const TensorType& x = context.input(1);
  if (context.input(0).element != ElementType::Bool || context.input(2).element != x.element) {
    throw Error("it takes a boolean condition and two inputs of one type");
  }
  const Dims dims =
      broadcast_shape(context.input(0).dims, broadcast_shape(x.dims, context.input(2).dims));
  const auto strides = [&](size_t i) { return broadcast_strides(context.input(i).dims, dims); };
  const StridedLoop<4> loop(dims, {strides(0), strides(1), strides(2), dense_strides(dims)});
  return BoundOp::with_kernel(
      {x.element, dims}, for_element(x, [&]<typename Element>(Element) {
        return [=](const Io& io) {
          loop.run([&](auto at, int64_t length, auto steps) {
            for (int64_t i = 0; i < length; ++i) {
              const size_t chosen = io.in<int64_t>(0)[at[0] + i * steps[0]] != 0 ? 1 : 2;
              io.out<Element>()[at[3] + i] = io.in<Element>(chosen)[at[chosen] + i * steps[chosen]];
            }
          });
        };
      }));
}

BoundOp bind_cast(OpContext& context) {
  const TensorType& x = context.input(0);
  const ElementType to = element_type_from_onnx(context.integer("to", 0));
  context.ignore({"saturate", "round_mode"});  // for 8-bit floats
  if (to == x.element) return BoundOp::view(x, x.dims);
  return BoundOp::with_kernel(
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
            io.out<int64_t>()[i] = to == ElementType::Bool    ? int64_t{value != 0}
                                   : to == ElementType::Int32 ? static_cast<int32_t>(whole)
                                                              : whole;
          });
        };
      }));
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
             broadcast_strides(c.float_input(1).dims, c.float_input(0).dims);
             return bind_binary(c, Kind::Prelu,
                                [](auto x, auto slope) { return x < 0 ? slope * x : x; });
           }},
          {"Equal", [](OpContext& c) { return bind_pair<true>(c, std::equal_to()); }},
          {"Pow", bind_pow},
          {"Mod", bind_mod},
          {"Sum", bind_sum},
          {"Where", bind_where},
          {"Cast", bind_cast}};
}

}  // namespace opscope::runner
