#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "profiler/runner/ops/loops.hpp"
#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {
namespace {

using Curve = Activation::Kind;

/// A ratio of polynomials, fitted to a relative error of 5e-7 in floats. Unlike std::erf it is
/// vectorised, as a framework's is, and so takes no more of a profile than theirs.
inline float fast_erf(float v) {
  constexpr std::array kAbove{1.9867723e-06F, 0.000284567737F, 0.00388341746F,
                              0.0531019755F,  0.193546742F,    1.12837911F};
  constexpr std::array kBelow{3.74201663e-05F, 0.00118558924F, 0.0152073987F,
                              0.115350701F,    0.504858911F,   1.0F};
  constexpr float kOneFrom = 4;
  const float square = v * v;
  float above = 0, below = 0;
  for (size_t i = 0; i < kAbove.size(); ++i) {
    above = above * square + kAbove[i];
    below = below * square + kBelow[i];
  }
  const float ratio = v * above / below;
  return square > kOneFrom * kOneFrom || std::abs(ratio) > 1 ? std::copysign(1.0F, v) : ratio;
}

/// `make` gives the function of one element, from the inputs at hand.
template <typename Element = float, typename Make>
Kernel mapping_kernel(int64_t count, Make make) {
  return [=, loop = StridedLoop<1>({count}, {Dims{1}})](const Io& io) {
    loop.run([&, function = make(io)](auto offsets, int64_t length, auto /*steps*/) {
      const Element* in = io.in<Element>(0) + offsets[0];
      Element* out = io.out<Element>() + offsets[0];
      for (int64_t i = 0; i < length; ++i) out[i] = function(in[i]);
    });
  };
}

Lowering as_eltwise(const TensorType& x, const Activation& activation) {
  const Dims dims = with_rank(x.dims, 1);
  return {{.activation = activation}, {{0, Operand::Role::Source, dims}}, dims};
}

template <typename Function>
BoundOp bind_map(OpContext& context, std::optional<Activation> activation, Function function) {
  const TensorType& x = context.float_input(0);
  BoundOp op =
      BoundOp::with_kernel(x, mapping_kernel(x.count(), [=](const Io&) { return function; }));
  op.per_element = [=](float v, float /*unused*/) { return function(v); };
  return activation ? op.lower(as_eltwise(x, *activation)) : op;
}

/// For the ops that shape arithmetic uses on integers too. They wrap, where C++ would be undefined.
template <typename Function>
BoundOp bind_signed(OpContext& context, std::optional<Activation> activation, Function function) {
  const TensorType& x = context.input(0);
  if (x.is_held_as_float())
    return bind_map(context, activation, [=](float v) { return function(v, -v); });
  const auto on_integers = [=](int64_t v) {
    return function(v, static_cast<int64_t>(-static_cast<uint64_t>(v)));
  };
  return BoundOp::with_kernel(
             x, mapping_kernel<int64_t>(x.count(), [=](const Io&) { return on_integers; }))
      .lower({}, "integers");
}

/// `slope` is the derivative at an element of the forward input.
template <typename Slope>
BoundOp with_slope(BoundOp op, Slope slope) {
  const auto kernel = [=, loop = StridedLoop<1>({op.outputs[0].count()}, {Dims{1}})](const Io& io) {
    loop.run([&](auto offsets, int64_t length, auto /*steps*/) {
      const float* dy = io.in(0) + offsets[0];
      const float* x = io.in(1) + offsets[0];
      float* dx = io.out() + offsets[0];
      for (int64_t i = 0; i < length; ++i) dx[i] = dy[i] * slope(x[i]);
    });
  };
  op.gradients = {{{0}, [=] { return kernel; }}};
  return op;
}

float logistic(float v) { return 1 / (1 + std::exp(-v)); }

BoundOp bind_leaky_relu(OpContext& context, float slope) {
  return with_slope(
      bind_map(context, {{Curve::Relu, slope}},
               [=](float v) { return std::max(v, 0.0F) + slope * std::min(v, 0.0F); }),
      [=](float v) { return v > 0 ? 1 : slope; });
}

BoundOp bind_clip(OpContext& context) {
  using Limits = std::numeric_limits<float>;
  const TensorType& x = context.input(0);
  std::array bounds{context.number("min", Limits::lowest()), context.number("max", Limits::max())};
  const char* obstacle = x.is_float() ? nullptr : "integers";
  for (size_t i = 1; i <= 2; ++i) {
    if (!context.has_input(i)) continue;
    if (context.input(i).count() != 1 || context.input(i).element != x.element)
      throw Error("a bound must be one value of the input's type");
    if (context.known(i) == nullptr) obstacle = "bounds that are computed as the model runs";
    if (obstacle == nullptr) bounds[i - 1] = context.floats(i)[0];
  }
  const Kernel kernel = for_element(x, [&]<typename Element>(Element) {
    std::array fixed{std::numeric_limits<Element>::lowest(), std::numeric_limits<Element>::max()};
    if constexpr (std::is_same_v<Element, float>) fixed = bounds;
    return mapping_kernel<Element>(x.count(), [=](const Io& io) {
      const Element low = io.in<Element>(1) != nullptr ? *io.in<Element>(1) : fixed[0];
      const Element high = io.in<Element>(2) != nullptr ? *io.in<Element>(2) : fixed[1];
      return [=](Element v) { return std::min(std::max(v, low), high); };
    });
  });
  if (bounds[0] > bounds[1]) obstacle = "a minimum above the maximum";
  BoundOp op = BoundOp::with_kernel(x, kernel).lower(
      as_eltwise(x, {Curve::Clip, bounds[0], bounds[1]}), obstacle);
  if (obstacle != nullptr) return op;
  op.per_element = [=](float v, float /*unused*/) { return std::clamp(v, bounds[0], bounds[1]); };
  return with_slope(std::move(op),
                    [=](float v) { return v > bounds[0] && v < bounds[1] ? 1.0F : 0.0F; });
}

BoundOp bind_gelu(OpContext& context) {
  if (context.choice("approximate", {"none", "tanh"}) == "none") {
    return bind_map(context, {{Curve::GeluErf}}, [](float v) {
      return v / 2 * (1 + fast_erf(v / std::numbers::sqrt2_v<float>));
    });
  }
  return bind_map(context, {{Curve::GeluTanh}}, [](float v) {
    return v / 2 *
           (1 + std::tanh(std::sqrt(2 / std::numbers::pi_v<float>) * (v + 0.044715F * v * v * v)));
  });
}

}  // namespace

OpTable activation_ops() {
  return {
      {"Relu",
       [](OpContext& c) {
         return with_slope(bind_map(c, {{Curve::Relu}}, [](float v) { return std::max(v, 0.0F); }),
                           [](float v) { return v > 0 ? 1.0F : 0.0F; });
       }},
      {"LeakyRelu", [](OpContext& c) { return bind_leaky_relu(c, c.number("alpha", 0.01F)); }},
      {"Elu",
       [](OpContext& c) {
         const float alpha = c.number("alpha", 1);
         return bind_map(c, {{Curve::Elu, alpha}},
                         [=](float v) { return v < 0 ? alpha * std::expm1(v) : v; });
       }},
      {"HardSigmoid",
       [](OpContext& c) {
         const float alpha = c.number("alpha", 0.2F);
         const float beta = c.number("beta", 0.5F);
         return bind_map(c, {{Curve::HardSigmoid, alpha, beta}},
                         [=](float v) { return std::clamp(alpha * v + beta, 0.0F, 1.0F); });
       }},
      {"HardSwish",
       [](OpContext& c) {
         return bind_map(c, {{Curve::HardSwish, 1.0F / 6, 0.5F}},
                         [](float v) { return v * std::clamp(v / 6 + 0.5F, 0.0F, 1.0F); });
       }},
      {"Sigmoid",
       [](OpContext& c) {
         return with_slope(bind_map(c, {{Curve::Sigmoid}}, logistic),
                           [](float v) { return logistic(v) * logistic(-v); });
       }},
      {"Tanh",
       [](OpContext& c) {
         return with_slope(bind_map(c, {{Curve::Tanh}}, [](float v) { return std::tanh(v); }),
                           [](float v) { return 1 / (std::cosh(v) * std::cosh(v)); });
       }},
      {"Softplus",
       [](OpContext& c) {
         const auto softplus = [](float v) {
           return std::max(v, 0.0F) + std::log1p(std::exp(-std::abs(v)));
         };
         return with_slope(bind_map(c, {{Curve::Softplus, 1}}, softplus), logistic);
       }},
      {"Sqrt",
       [](OpContext& c) {
         return bind_map(c, {{Curve::Sqrt}}, [](float v) { return std::sqrt(v); });
       }},
      {"Erf",
       [](OpContext& c) { return bind_map(c, std::nullopt, [](float v) { return fast_erf(v); }); }},
      {"Exp",
       [](OpContext& c) {
         return bind_map(c, {{Curve::Exp}}, [](float v) { return std::exp(v); });
       }},
      {"Log",
       [](OpContext& c) {
         return bind_map(c, {{Curve::Log}}, [](float v) { return std::log(v); });
       }},
      {"Reciprocal",
       [](OpContext& c) {
         return bind_map(c, {{Curve::Pow, 1, -1}}, [](float v) { return 1 / v; });
       }},
      {"Round",
       [](OpContext& c) {
         return bind_map(c, {{Curve::Round}}, [](float v) { return std::nearbyint(v); });
       }},
      {"Floor",
       [](OpContext& c) {
         return bind_map(c, std::nullopt, [](float v) { return std::floor(v); });
       }},
      {"Ceil",
       [](OpContext& c) {
         return bind_map(c, std::nullopt, [](float v) { return std::ceil(v); });
       }},
      {"Sin",
       [](OpContext& c) { return bind_map(c, std::nullopt, [](float v) { return std::sin(v); }); }},
      {"Cos",
       [](OpContext& c) { return bind_map(c, std::nullopt, [](float v) { return std::cos(v); }); }},
      {"Neg",
       [](OpContext& c) {
         return bind_signed(c, {{Curve::Linear, -1}},
                            [](auto /*v*/, auto negated) { return negated; });
       }},
      {"Abs",
       [](OpContext& c) {
         return bind_signed(c, {{Curve::Abs}},
                            [](auto v, auto negated) { return std::max(v, negated); });
       }},
      {"Clip", bind_clip},
      {"Gelu", bind_gelu}};
}

}  // namespace opscope::runner
