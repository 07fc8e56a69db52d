// Resize works on one axis after another, each output a weighted sum of a few inputs.

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "profiler/runner/ops/loops.hpp"
#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {
namespace {

struct Method {
  std::string mode, coordinates, rounding;
  double cubic_a = -0.75;
  bool exclude_outside = false, antialias = false;
};

struct Axis {
  int64_t input, output;
  double scale = 1;
};

struct Tap {
  int64_t index;
  float weight;
};

double source_position(const Method& method, const Axis& axis, int64_t index) {
  const auto x = static_cast<double>(index);
  const auto input = static_cast<double>(axis.input);
  const auto output = static_cast<double>(axis.output);
  if (method.coordinates == "asymmetric") return x / axis.scale;
  if (method.coordinates == "tf_half_pixel_for_nn") return (x + 0.5) / axis.scale;
  // ONNX takes the output's length before it is rounded down.
  if (method.coordinates == "align_corners")
    return axis.output == 1 ? 0 : x * (input - 1) / (axis.scale * input - 1);
  if (method.coordinates == "pytorch_half_pixel" && axis.output == 1) return 0;
  const double shift = method.coordinates == "half_pixel_symmetric"
                           ? input / 2 * (1 - output / (axis.scale * input))
                           : 0;
  return shift + (x + 0.5) / axis.scale - 0.5;
}

double filter_weight(const Method& method, double distance) {
  const double a = method.cubic_a;
  if (method.mode == "linear") return std::max(1 - distance, 0.0);
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a : 0;
}

std::vector<Tap> taps_for(const Method& method, const Axis& axis, int64_t index) {
  double position = source_position(method, axis, index);
  const auto inside = [&](double at) {
    return static_cast<int64_t>(std::clamp(at, 0.0, static_cast<double>(axis.input - 1)));
  };
  if (method.mode == "nearest") {
    // A tie must not be decided by the rounding of the scale, which is a float.
    if (const double half = std::round(2 * position) / 2;
        std::abs(position - half) < FLT_EPSILON * (std::abs(position) + 1))
      position = half;
    const double nearest = method.rounding == "floor"               ? std::floor(position)
                           : method.rounding == "ceil"              ? std::ceil(position)
                           : method.rounding == "round_prefer_ceil" ? std::floor(position + 0.5)
                                                                    : std::ceil(position - 0.5);
    return {{inside(nearest), 1}};
  }
  const double squeeze = method.antialias ? std::min(axis.scale, 1.0) : 1;
  const double reach = (method.mode == "linear" ? 1 : 2) / squeeze;
  std::vector<Tap> taps;
  float total = 0;
  for (auto at = static_cast<int64_t>(std::ceil(position - reach));
       static_cast<double>(at) <= position + reach; ++at) {
    const auto weight = static_cast<float>(
        filter_weight(method, std::abs(static_cast<double>(at) - position) * squeeze));
    if (weight == 0 || (method.exclude_outside && (at < 0 || at >= axis.input))) continue;
    taps.push_back({inside(static_cast<double>(at)), weight});
    total += weight;
  }
  for (Tap& tap : taps) tap.weight /= total;
  return taps;
}

Kernel resize_kernel(const Method& method, const std::vector<Axis>& axes) {
  struct Pass {
    int64_t outer, input, inner;
    std::vector<std::vector<Tap>> taps;
    std::shared_ptr<Tensor> result;  ///< null for the last
  };
  std::vector<Pass> passes;
  Dims dims;
  for (const Axis& axis : axes) dims.push_back(axis.input);
  for (size_t i = 0; i < axes.size(); ++i) {
    const bool is_same = axes[i].scale == 1 && method.coordinates != "tf_half_pixel_for_nn";
    if (is_same && (i + 1 < axes.size() || !passes.empty())) continue;
    if (!passes.empty())
      passes.back().result = std::make_shared<Tensor>(TensorType{ElementType::Float, dims});
    Pass& pass = passes.emplace_back(Pass{product(dims, 0, i), dims[i], product(dims, i + 1)});
    dims[i] = axes[i].output;
    for (int64_t index = 0; index < dims[i]; ++index)
      pass.taps.push_back(taps_for(method, axes[i], index));
  }
  return [passes = std::move(passes)](const Io& io) {
    const float* in = io.in(0);
    for (const Pass& pass : passes) {
      float* out = pass.result ? pass.result->floats.data() : io.out();
      const int64_t size = std::ssize(pass.taps);
      parallel_for(pass.outer * size, pass.inner, [&](int64_t line) {
        float* target = out + line * pass.inner;
        std::fill_n(target, pass.inner, 0.0F);
        for (const Tap& tap : pass.taps[line % size]) {
          const float* source = in + (line / size * pass.input + tap.index) * pass.inner;
          for (int64_t i = 0; i < pass.inner; ++i) target[i] += tap.weight * source[i];
        }
      });
      in = out;
    }
  };
}

Method read_method(OpContext& context) {
  context.ignore({"extrapolation_value"});  // for tf_crop_and_resize
  if (context.opset() < 11)
    return {context.choice("mode", {"nearest", "linear"}), "asymmetric", "floor"};
  return {
      context.choice("mode", {"nearest", "linear", "cubic"}),
      context.choice("coordinate_transformation_mode",
                     {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                      "asymmetric", "tf_half_pixel_for_nn"}),
      context.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      context.number("cubic_coeff_a", -0.75F),
      context.integer("exclude_outside", 0) != 0,
      context.integer("antialias", 0) != 0};
}

std::vector<Axis> read_axes(OpContext& context, const TensorType& x) {
  std::vector<Axis> axes;
  for (const int64_t size : x.dims) axes.push_back({size, size});
  Dims chosen(x.dims.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  chosen = context.attribute<Dims>("axes").value_or(chosen);
  const size_t scales_at = context.opset() < 11 ? 1 : 2;
  const auto scales =
      context.has_input(scales_at) ? context.floats(scales_at) : std::vector<float>();
  const Dims sizes = context.has_input(3) ? context.integers(3) : Dims();
  if (scales.empty() == sizes.empty() || scales.size() + sizes.size() != chosen.size() ||
      x.count() == 0) {
    throw Error(
        "it needs an input that is not empty, and either a scale or a size for each of {} axes",
        chosen.size());
  }
  const std::string policy =
      context.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  std::vector<double> ratios(scales.begin(), scales.end());
  for (size_t i = 0; i < sizes.size(); ++i) {
    ratios.push_back(static_cast<double>(sizes[i]) /
                     static_cast<double>(x.dims[normalised_axis(chosen[i], x.rank())]));
  }
  for (size_t i = 0; i < chosen.size(); ++i) {
    Axis& axis = axes[normalised_axis(chosen[i], x.rank())];
    const bool stretches = sizes.empty() || policy == "stretch";
    axis.scale = stretches                ? ratios[i]
                 : policy == "not_larger" ? std::ranges::min(ratios)
                                          : std::ranges::max(ratios);
    // A scale is a float, and 0.7F times 10 must give 7.
    const double size = sizes.empty() ? std::floor(scales[i] * static_cast<float>(axis.input))
                                      : std::round(axis.scale * static_cast<double>(axis.input));
    if (!(size >= 1 && size <= INT32_MAX))
      throw Error("the new size of axis {} is out of range", chosen[i]);
    axis.output = static_cast<int64_t>(size);
  }
  return axes;
}

/// oneDNN uses half-pixel centres, with the ratio of the sizes as the scale.
bool matches_onednn(const Method& method, const std::vector<Axis>& axes) {
  if (axes.size() < 3 || axes.size() > 5 || axes[0].scale != 1 || axes[1].scale != 1 ||
      method.antialias)
    return false;
  // oneDNN 3 takes one plain pixel for a blocked one, and reads and writes with the wrong stride.
  if (std::all_of(axes.begin() + 2, axes.end(), [](const Axis& axis) { return axis.input == 1; }))
    return false;
  const bool half_pixel =
      method.coordinates == "half_pixel" || method.coordinates == "pytorch_half_pixel";
  const bool repeats = (half_pixel && method.rounding.starts_with("round")) ||
                       (method.coordinates == "asymmetric" && method.rounding == "floor");
  return std::all_of(axes.begin() + 2, axes.end(), [&](const Axis& axis) {
    if (std::abs(axis.scale * static_cast<double>(axis.input) - static_cast<double>(axis.output)) >
        1e-9)
      return false;
    return method.mode == "nearest" ? repeats && axis.output % axis.input == 0
                                    : method.mode == "linear" && half_pixel && axis.output > 1;
  });
}

BoundOp bind_resize(OpContext& context) {
  const Method method = read_method(context);
  const std::vector<Axis> axes = read_axes(context, context.float_input(0, 1));
  TensorType output;
  for (const Axis& axis : axes) output.dims.push_back(axis.output);
  require_memory(static_cast<double>(output.bytes()), "its result");  // ahead of the tables
  const auto kind = method.mode == "nearest" ? PrimitiveSpec::Kind::ResizeNearest
                                             : PrimitiveSpec::Kind::ResizeLinear;
  return BoundOp(output, [=] { return resize_kernel(method, axes); })
      .lower({{kind}, {{0}}}, matches_onednn(method, axes) ? nullptr : "this mode, scale or size");
}

}  // namespace

OpTable resize_ops() { return {{"Resize", bind_resize}}; }

}  // namespace opscope::runner
