// Ops that run along axes. ReduceMean is among the pools.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "profiler/runner/ops/loops.hpp"
#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {
namespace {

using Kind = PrimitiveSpec::Kind;

/// Floats are gathered as doubles, and integers without a sign, so that they wrap.
template <typename Element>
using Wide = std::conditional_t<std::is_same_v<Element, float>, double, uint64_t>;

template <typename Element>
Element reduced(Kind kind, const Element* first, const std::vector<int64_t>& offsets) {
  using Limits = std::numeric_limits<Element>;
  if (kind == Kind::ReduceMax || kind == Kind::ReduceMin) {
    const bool is_max = kind == Kind::ReduceMax;
    Element best = Limits::has_infinity ? (is_max ? -1 : 1) * Limits::infinity()
                   : is_max             ? Limits::lowest()
                                        : Limits::max();
    for (const int64_t at : offsets)
      best = is_max ? std::max(best, first[at]) : std::min(best, first[at]);
    return best;
  }
  Wide<Element> all = kind == Kind::ReduceProduct ? 1 : 0;
  for (const int64_t at : offsets) {
    const auto value = static_cast<Wide<Element>>(first[at]);
    all = kind == Kind::ReduceProduct ? all * value
                                      : all + (kind == Kind::ReduceL2 ? value * value : value);
  }
  return kind == Kind::ReduceL2 ? static_cast<Element>(std::sqrt(all)) : static_cast<Element>(all);
}

template <Kind Which>
BoundOp bind_reduction(OpContext& context) {
  const TensorType& x = context.input(0);
  if (x.is_8_bit() || x.element == ElementType::Bool)
    throw Error("a reduction of {} is not supported", to_string(x.element));
  const ReducedAxes axes = reduced_axes(context);
  Dims kept = x.dims, output;
  for (size_t i = 0; i < kept.size(); ++i) {
    const bool is_reduced = axes.is_reduced[i] && !axes.does_nothing;
    if (is_reduced) kept[i] = 1;
    if (!is_reduced || axes.keeps_dims) output.push_back(kept[i]);
  }
  BoundOp op({x.element, output}, [=] {
    return for_element(x, [&]<typename Element>(Element) {
      return [offsets = reduction_offsets(x.dims, kept)](const Io& io) {
        parallel_for(std::ssize(offsets[0]), std::ssize(offsets[1]), [&](int64_t i) {
          io.out<Element>()[i] = reduced(Which, io.in<Element>(0) + offsets[0][i], offsets[1]);
        });
      };
    });
  });
  return op.lower({{Which}, {{0}}, kept}, !x.is_float()    ? "integers"
                                          : kept == x.dims ? "a reduction of one value"
                                                           : nullptr);
}

template <typename Beats>
BoundOp bind_arg_extreme(OpContext& context) {
  const TensorType& x = context.input(0);
  const size_t axis = normalised_axis(context.integer("axis", 0), x.rank());
  const bool takes_last = context.integer("select_last_index", 0) != 0;
  if (x.dims[axis] == 0) throw Error("its axis is empty");
  Dims output = x.dims;
  output[axis] = 1;
  if (context.integer("keepdims", 1) == 0)
    output.erase(output.begin() + static_cast<ptrdiff_t>(axis));
  return BoundOp::with_kernel(
      {ElementType::Int64, output}, for_element(x, [&]<typename Element>(Element) {
        return [=, lines = Lines(x.dims, axis)](const Io& io) {
          parallel_for(lines.count, lines.size, [&](int64_t line) {
            const Element* in = io.in<Element>(0) + lines.start(line);
            int64_t best = 0;
            for (int64_t i = 1; i < lines.size; ++i) {
              const Element value = in[i * lines.step], held = in[best * lines.step];
              if (Beats()(value, held) || (takes_last && value == held)) best = i;
            }
            io.out<int64_t>()[line] = best;
          });
        };
      }));
}

BoundOp bind_cumulative_sum(OpContext& context) {
  const TensorType& x = context.input(0);
  const Dims axis = context.integers(1);
  if (axis.size() != 1) throw Error("it takes one axis");
  if (x.is_8_bit()) throw Error("a sum of {} is not supported", to_string(x.element));
  const bool is_exclusive = context.integer("exclusive", 0) != 0,
             is_reversed = context.integer("reverse", 0) != 0;
  return BoundOp::with_kernel(
      x, for_element(x, [&]<typename Element>(Element) {
        return [=, lines = Lines(x.dims, normalised_axis(axis[0], x.rank()))](const Io& io) {
          parallel_for(lines.count, lines.size, [&](int64_t line) {
            Wide<Element> sum = 0;
            for (int64_t i = 0; i < lines.size; ++i) {
              const int64_t at =
                  lines.start(line) + (is_reversed ? lines.size - 1 - i : i) * lines.step;
              const Wide<Element> before =
                  std::exchange(sum, sum + static_cast<Wide<Element>>(io.in<Element>(0)[at]));
              io.out<Element>()[at] = static_cast<Element>(is_exclusive ? before : sum);
            }
          });
        };
      }));
}

}  // namespace

OpTable reduction_ops() {
  return {{"ReduceSum", bind_reduction<Kind::ReduceSum>},
          {"ReduceProd", bind_reduction<Kind::ReduceProduct>},
          {"ReduceMax", bind_reduction<Kind::ReduceMax>},
          {"ReduceMin", bind_reduction<Kind::ReduceMin>},
          {"ReduceL2", bind_reduction<Kind::ReduceL2>},
          {"ArgMax", bind_arg_extreme<std::greater<>>},
          {"ArgMin", bind_arg_extreme<std::less<>>},
          {"CumSum", bind_cumulative_sum}};
}

}  // namespace opscope::runner
