// Ops that give or take booleans.

#include <cmath>

#include "profiler/runner/ops/broadcasting.hpp"

namespace opscope::runner {
namespace {

void require_booleans(const OpContext& context) {
  if (context.input(0).element != ElementType::Bool)
    throw Error("input 0 is {}, and must be bool", to_string(context.input(0).element));
}

template <typename Function>
BoundOp bind_comparison(OpContext& context) {
  return bind_pair<true>(context, Function()).lower({}, "booleans");
}

template <typename Function>
BoundOp bind_connective(OpContext& context) {
  require_booleans(context);
  return bind_comparison<Function>(context);
}

template <typename Element, typename Test>
BoundOp bind_test(const TensorType& x, Test test) {
  return BoundOp::with_kernel({ElementType::Bool, x.dims},
                              [=, loop = StridedLoop<1>({x.count()}, {Dims{1}})](const Io& io) {
                                loop.run([&](auto offsets, int64_t length, auto /*steps*/) {
                                  const Element* in = io.in<Element>(0) + offsets[0];
                                  int64_t* out = io.out<int64_t>() + offsets[0];
                                  for (int64_t i = 0; i < length; ++i) out[i] = test(in[i]);
                                });
                              });
}

BoundOp bind_not(OpContext& context) {
  require_booleans(context);
  return bind_test<int64_t>(context.input(0), std::logical_not()).lower({}, "booleans");
}

BoundOp bind_is_inf(OpContext& context) {
  const bool finds_negative = context.integer("detect_negative", 1) != 0;
  const bool finds_positive = context.integer("detect_positive", 1) != 0;
  return bind_test<float>(context.float_input(0), [=](float v) {
    return std::isinf(v) && (v < 0 ? finds_negative : finds_positive);
  });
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
            const int64_t* holds = io.in<int64_t>(0) + at[0];
            const Element *a = io.in<Element>(1) + at[1], *b = io.in<Element>(2) + at[2];
            Element* out = io.out<Element>() + at[3];
            // Masking with one value is there to be vectorised.
            if (steps[0] == 1 && steps[1] == 0 && steps[2] == 1) {
              const Element fill = *a;
              for (int64_t i = 0; i < length; ++i) {
                const Element kept = b[i];
                out[i] = static_cast<int32_t>(holds[i]) != 0 ? fill : kept;
              }
              return;
            }
            for (int64_t i = 0; i < length; ++i)
              out[i] = holds[i * steps[0]] != 0 ? a[i * steps[1]] : b[i * steps[2]];
          });
        };
      }));
}

}  // namespace

OpTable logic_ops() {
  return {{"Equal", bind_comparison<std::equal_to<>>},
          {"Greater", bind_comparison<std::greater<>>},
          {"GreaterOrEqual", bind_comparison<std::greater_equal<>>},
          {"Less", bind_comparison<std::less<>>},
          {"LessOrEqual", bind_comparison<std::less_equal<>>},
          {"And", bind_connective<std::logical_and<>>},
          {"Or", bind_connective<std::logical_or<>>},
          {"Xor", bind_connective<std::not_equal_to<>>},
          {"Not", bind_not},
          {"IsNaN",
           [](OpContext& c) {
             return bind_test<float>(c.float_input(0), [](float v) { return std::isnan(v); });
           }},
          {"IsInf", bind_is_inf},
          {"Where", bind_where}};
}

}  // namespace opscope::runner
