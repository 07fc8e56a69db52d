#include <algorithm>
#include <cmath>
#include <limits>

#include "profiler/runner/ops/loops.hpp"
#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {
namespace {

using Kind = PrimitiveSpec::Kind;
using Role = Operand::Role;

BoundOp bind_layer_norm(OpContext& context) {
  const TensorType& x = context.float_input(0, 1);
  const size_t axis = normalised_axis(context.integer("axis", -1), x.rank());
  const float epsilon = context.number("epsilon", 1e-5F);
  context.ignore({"stash_type"});
  const int64_t rows = product(x.dims, 0, axis);
  const int64_t size = product(x.dims, axis);
  const Dims row_shape =
      with_rank({x.dims.begin() + static_cast<ptrdiff_t>(axis), x.dims.end()}, x.dims.size());
  Lowering lowering{{.kind = Kind::LayerNorm, .epsilon = epsilon},
                    {{0, Role::Source, {rows, size}}},
                    {rows, size}};
  for (size_t i = 1; i == 1 || (i == 2 && context.has_input(2)); ++i) {
    if (with_rank(context.float_input(i).dims, x.dims.size()) != row_shape) {
      throw Error("input {} has the shape {}, and must have that of the normalised axes", i,
                  shape_text(context.input(i).dims));
    }
    lowering.operands.push_back({i, i == 1 ? Role::Scale : Role::Shift, {size}});
  }
  BoundOp op = BoundOp::with_kernel(x, [=](const Io& io) {
    parallel_for(rows, size, [&](int64_t row) {
      const float* in = io.in(0) + row * size;
      double mean = 0;
      double variance = 0;
      for (int64_t i = 0; i < size; ++i) mean += in[i];
      mean /= static_cast<double>(size);
      for (int64_t i = 0; i < size; ++i) variance += (in[i] - mean) * (in[i] - mean);
      const double inverse = 1 / std::sqrt(variance / static_cast<double>(size) + epsilon);
      for (int64_t i = 0; i < size; ++i) {
        io.out()[row * size + i] = static_cast<float>((in[i] - mean) * inverse) * io.in(1)[i] +
                                   (io.in(2) != nullptr ? io.in(2)[i] : 0);
      }
      if (io.out(1) != nullptr) io.out(1)[row] = static_cast<float>(mean);
      if (io.out(2) != nullptr) io.out(2)[row] = static_cast<float>(inverse);
    });
  });
  Dims statistics = x.dims;
  std::fill(statistics.begin() + static_cast<ptrdiff_t>(axis), statistics.end(), 1);
  op.outputs.resize(std::clamp<size_t>(context.output_count(), 1, 3),
                    {ElementType::Float, statistics});
  return op.lower(lowering, op.outputs.size() > 1 ? "the Mean and InvStdDev outputs" : nullptr);
}

BoundOp bind_lrn(OpContext& context) {
  const TensorType& x = context.float_input(0, 3);
  PrimitiveSpec spec{Kind::Lrn};
  spec.lrn = {context.integer("size", 0), context.number("alpha", 1e-4F),
              context.number("beta", 0.75F), context.number("bias", 1)};
  if (spec.lrn.size < 1 || spec.lrn.size > INT32_MAX) throw Error("size must be positive");
  const auto kernel = [lrn = spec.lrn, channels = x.dims[1], planes = x.dims[0] * x.dims[1],
                       size = product(x.dims, 2)](const Io& io) {
    parallel_for(planes, size * std::min(lrn.size, channels), [&](int64_t plane) {
      const int64_t c = plane % channels;
      const int64_t first = plane - std::min(c, (lrn.size - 1) / 2);
      const int64_t last = plane + std::min(channels - 1 - c, lrn.size / 2);
      for (int64_t i = 0; i < size; ++i) {
        float squares = 0;
        for (int64_t p = first; p <= last; ++p)
          squares += io.in(0)[p * size + i] * io.in(0)[p * size + i];
        io.out()[plane * size + i] =
            io.in(0)[plane * size + i] /
            std::pow(lrn.bias + lrn.alpha / static_cast<float>(lrn.size) * squares, lrn.beta);
      }
    });
  };
  return BoundOp::with_kernel(x, kernel).lower({spec, {{0}}},
                                               spec.lrn.size % 2 == 0 ? "an even size" : nullptr);
}

BoundOp bind_softmax(OpContext& context, Kind kind) {
  const TensorType& x = context.float_input(0, 1);
  // Before opset 13 it works on all axes from `axis` on, flattened.
  const bool flattens = context.opset() < 13;
  const size_t axis = normalised_axis(context.integer("axis", flattens ? 1 : -1), x.rank());
  const int64_t outer = product(x.dims, 0, axis);
  const int64_t size = flattens ? product(x.dims, axis) : x.dims[axis];
  const int64_t inner = flattens ? 1 : product(x.dims, axis + 1);
  const auto kernel = [=](const Io& io) {
    parallel_for(outer * inner, 8 * size, [&](int64_t line) {
      const int64_t first = line / inner * size * inner + line % inner;
      const float* in = io.in(0) + first;
      float* out = io.out() + first;
      float largest = -std::numeric_limits<float>::infinity();
      for (int64_t i = 0; i < size; ++i) largest = std::max(largest, in[i * inner]);
      double sum = 0;
      for (int64_t i = 0; i < size; ++i) sum += out[i * inner] = std::exp(in[i * inner] - largest);
      const auto total = static_cast<float>(kind == Kind::Softmax ? sum : std::log(sum));
      for (int64_t i = 0; i < size; ++i) {
        out[i * inner] =
            kind == Kind::Softmax ? out[i * inner] / total : in[i * inner] - largest - total;
      }
    });
  };
  const Dims view = flattens ? Dims{outer, size} : x.dims;
  return BoundOp::with_kernel(x, kernel).lower(
      {{.kind = kind, .axis = flattens ? 1 : static_cast<int>(axis)},
       {{0, Role::Source, view}},
       view});
}

}  // namespace

OpTable normalization_ops() {
  return {

      {"LayerNormalization", bind_layer_norm},
      {"LRN", bind_lrn},
      {"Softmax", [](OpContext& context) { return bind_softmax(context, Kind::Softmax); }},
      {"LogSoftmax", [](OpContext& context) { return bind_softmax(context, Kind::LogSoftmax); }}};
}

}  // namespace opscope::runner
