#pragma once

// The kernel of an element-wise op of two inputs.

#include "profiler/runner/ops/loops.hpp"
#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {

inline StridedLoop<3> broadcast_loop(const Dims& a, const Dims& b, const Dims& output) {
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
  if (a.is_8_bit() && !Compares)
    throw Error("arithmetic on {} is not supported", to_string(a.element));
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

}  // namespace opscope::runner
