#include <algorithm>
#include <limits>

#include "profiler/runner/ops/loops.hpp"
#include "profiler/runner/ops/window.hpp"

namespace opscope::runner {
namespace {

using Kind = PrimitiveSpec::Kind;

int64_t column_major(int64_t offset, const Dims& dims) {
  int64_t result = 0;
  for (size_t i = dims.size(); i-- > 0; offset /= dims[i])
    result = result * dims[i] + offset % dims[i];
  return result;
}

Kernel max_kernel(const Window& window, int64_t planes, bool column_major_indices) {
  return [=, table = TapTable(window)](const Io& io) {
    parallel_for(planes, table.taps * table.outputs, [&](int64_t plane) {
      const float* x = io.in(0) + plane * table.inputs;
      for (int64_t i = 0; i < table.outputs; ++i) {
        int32_t best = -1;
        float largest = -std::numeric_limits<float>::infinity();
        for (int64_t tap = 0; tap < table.taps; ++tap) {
          const int32_t offset = table.tap(tap)[i];
          const bool wins = offset >= 0 && (best < 0 || x[offset] > largest);
          best = wins ? offset : best;
          largest = wins ? x[offset] : largest;
        }
        io.out()[plane * table.outputs + i] = largest;
        if (auto* indices = io.out<int64_t>(1)) {
          indices[plane * table.outputs + i] =
              plane * table.inputs +
              (column_major_indices ? column_major(best, window.input) : best);
        }
      }
    });
  };
}

Kernel average_kernel(const Window& window, int64_t planes, bool counts_padding) {
  return [=, table = TapTable(window)](const Io& io) {
    parallel_for(planes, table.taps * table.outputs, [&](int64_t plane) {
      for (int64_t i = 0; i < table.outputs; ++i) {
        double sum = 0;
        int count = 0;
        for (int64_t tap = 0; tap < table.taps; ++tap) {
          const int32_t offset = table.tap(tap)[i];
          if (offset >= 0) sum += io.in(0)[plane * table.inputs + offset];
          if (offset >= 0 || (counts_padding && offset == TapTable::kInPadding)) ++count;
        }
        io.out()[plane * table.outputs + i] = static_cast<float>(sum / count);
      }
    });
  };
}

/// The first of equal maxima takes the gradient, as in oneDNN and PyTorch.
Kernel pool_gradient_kernel(const Window& window, int64_t planes, Kind kind) {
  return [=, table = TapTable(window)](const Io& io) {
    parallel_for(planes, table.taps * table.outputs, [&](int64_t plane) {
      const float* x = io.in(1) + plane * table.inputs;
      float* dx = io.out() + plane * table.inputs;
      std::fill_n(dx, table.inputs, 0);
      for (int64_t i = 0; i < table.outputs; ++i) {
        const float dy = io.in(0)[plane * table.outputs + i];
        int32_t best = -1;
        float count = 0;
        for (int64_t tap = 0; tap < table.taps; ++tap) {
          const int32_t offset = table.tap(tap)[i];
          if (offset >= 0 && (best < 0 || x[offset] > x[best])) best = offset;
          if (offset >= 0 ||
              (kind == Kind::AveragePoolWithPadding && offset == TapTable::kInPadding))
            ++count;
        }
        if (kind == Kind::MaxPool && best >= 0) dx[best] += dy;
        for (int64_t tap = 0; kind != Kind::MaxPool && tap < table.taps; ++tap) {
          if (const int32_t offset = table.tap(tap)[i]; offset >= 0) dx[offset] += dy / count;
        }
      }
    });
  };
}

BoundOp bind_pool(OpContext& context, Kind kind) {
  const TensorType& type = context.input(0);
  const bool takes_integers = kind == Kind::MaxPool && type.is_8_bit() && type.rank() >= 3;
  const Dims& x = takes_integers ? type.dims : context.float_input(0, 3).dims;
  const Window window =
      sliding_window(context, x, context.attribute<Dims>("kernel_shape").value_or(Dims{}),
                     context.integer("ceil_mode", 0) != 0);
  const bool by_columns = kind == Kind::MaxPool && context.integer("storage_order", 0) != 0;
  const int64_t planes = x[0] * x[1];
  BoundOp op({type.element, with_batch_and_channels(x[0], x[1], window.output)}, [=] {
    return kind == Kind::MaxPool
               ? max_kernel(window, planes, by_columns)
               : average_kernel(window, planes, kind == Kind::AveragePoolWithPadding);
  });
  op.gradients = {{{0}, [=] { return pool_gradient_kernel(window, planes, kind); }}};
  const char* obstacle = window.input.size() > 3 ? "over three spatial axes" : nullptr;
  if (kind == Kind::MaxPool && context.output_count() > 1) {
    op.outputs.push_back({ElementType::Int64, op.outputs[0].dims});
    obstacle = "the Indices output";
  }
  // oneDNN always rounds down, so ceil_mode becomes more padding.
  Window padded = window;
  for (size_t i = 0; i < window.input.size(); ++i) {
    const int64_t reach = (window.output[i] - 1) * window.strides[i] + window_extent(window, i) -
                          window.input[i] - window.pad_begin[i];
    padded.pad_end[i] = std::max<int64_t>(reach, 0);
    if (reach > window.pad_end[i] && kind == Kind::AveragePoolWithPadding)
      obstacle = "ceil_mode with count_include_pad";
    if (std::max(window.pad_begin[i], reach) >= window.kernel[i])
      obstacle = "padding as wide as the kernel";
    if (window.dilations[i] > 1 && kind != Kind::MaxPool) obstacle = "a dilated average";
  }
  return op.lower({{kind, padded}, {{0}}}, obstacle);
}

Kernel mean_gradient_kernel(const Dims& dims, const Dims& kept, float share) {
  return [=, loop = StridedLoop<2>(dims, {broadcast_strides(kept, dims), dense_strides(dims)})](
             const Io& io) {
    loop.run([&](auto at, int64_t length, auto steps) {
      for (int64_t i = 0; i < length; ++i)
        io.out()[at[1] + i] = io.in(0)[at[0] + i * steps[0]] * share;
    });
  };
}

BoundOp bind_mean(const Dims& x, const std::vector<bool>& reduced, bool keep_dims) {
  Dims kept = x;
  Dims output;
  bool is_global_pool = x.size() >= 3 && x.size() <= 5;
  for (size_t i = 0; i < x.size(); ++i) {
    if (reduced[i]) kept[i] = 1;
    if (!reduced[i] || keep_dims) output.push_back(kept[i]);
    is_global_pool &= reduced[i] == (i >= 2);
  }
  Lowering lowering{{Kind::Mean}, {{0}}, kept};
  if (is_global_pool) {
    const Dims spatial(x.begin() + 2, x.end());
    const Dims ones(spatial.size(), 1);
    const Dims zeros(spatial.size(), 0);
    lowering.spec = {Kind::AveragePool, {spatial, ones, spatial, ones, ones, zeros, zeros}};
  }
  const auto share = static_cast<float>(static_cast<double>(checked_count(kept)) /
                                        static_cast<double>(checked_count(x)));
  BoundOp op({ElementType::Float, output}, [=] { return summing_kernel(x, kept, share); });
  op.gradients = {{{0}, [=] { return mean_gradient_kernel(x, kept, share); }}};
  return op.lower(lowering, kept == x && !is_global_pool ? "a mean of one value" : nullptr);
}

BoundOp bind_global_average(OpContext& context) {
  const Dims& x = context.float_input(0, 3).dims;
  std::vector<bool> reduced(x.size(), true);
  reduced[0] = reduced[1] = false;
  return bind_mean(x, reduced, true);
}

BoundOp bind_reduce_mean(OpContext& context) {
  const TensorType& x = context.float_input(0);
  const ReducedAxes axes = reduced_axes(context);
  return axes.does_nothing ? BoundOp::view(x, x.dims)
                           : bind_mean(x.dims, axes.is_reduced, axes.keeps_dims);
}

}  // namespace

OpTable pooling_ops() {
  return {{"MaxPool", [](OpContext& context) { return bind_pool(context, Kind::MaxPool); }},
          {"AveragePool",
           [](OpContext& context) {
             return bind_pool(context, context.integer("count_include_pad", 0) != 0
                                           ? Kind::AveragePoolWithPadding
                                           : Kind::AveragePool);
           }},
          {"GlobalAveragePool", bind_global_average},
          {"ReduceMean", bind_reduce_mean}};
}

}  // namespace opscope::runner
