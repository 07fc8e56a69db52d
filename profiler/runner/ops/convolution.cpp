#include <algorithm>

#include "profiler/runner/ops/loops.hpp"
#include "profiler/runner/ops/window.hpp"

namespace opscope::runner {
namespace {

using Kind = PrimitiveSpec::Kind;
using Role = Operand::Role;

struct Problem {
  int64_t batch, groups;
  int64_t inputs, outputs;  ///< channels per group
  Window window;
};

/// Gathers each panel of output positions' inputs (im2col), and multiplies the weights by it.
Kernel convolution_kernel(const Problem& p) {
  const TapTable table(p.window);
  const int64_t depth = p.inputs * table.taps;
  const int64_t panels = panel_count(table.outputs);
  return [=, workspace = Workspace(depth * kPanelWidth)](const Io& io) {
    parallel_for(p.batch * p.groups * panels, depth * p.outputs * kPanelWidth, [&](int64_t item) {
      const int64_t first = item % panels * kPanelWidth;
      const int64_t columns = std::min(kPanelWidth, table.outputs - first);
      const int64_t image_group = item / panels;
      const int64_t first_channel = image_group % p.groups * p.outputs;
      float* row = workspace.mine();
      for (int64_t channel = 0; channel < p.inputs; ++channel) {
        const float* plane = io.in(0) + (image_group * p.inputs + channel) * table.inputs;
        for (int64_t tap = 0; tap < table.taps; ++tap, row += kPanelWidth) {
          const int32_t* offsets = table.tap(tap) + first;
          for (int64_t j = 0; j < columns; ++j) row[j] = offsets[j] < 0 ? 0 : plane[offsets[j]];
        }
      }
      float* result = io.out() + image_group * p.outputs * table.outputs + first;
      multiply_panel({io.in(1) + first_channel * depth, depth, 1}, p.outputs, depth,
                     workspace.mine(), result, table.outputs, columns);
      for (int64_t channel = 0; io.in(2) != nullptr && channel < p.outputs; ++channel) {
        for (int64_t j = 0; j < columns; ++j)
          result[channel * table.outputs + j] += io.in(2)[first_channel + channel];
      }
    });
  };
}

/// A convolution run backwards: each input position spreads over the outputs that would read it.
Kernel transposed_kernel(const Problem& p) {
  Window backwards = p.window;
  std::swap(backwards.input, backwards.output);
  const TapTable table(backwards);
  const int64_t share =
      std::max<int64_t>((p.outputs + omp_get_max_threads() - 1) / omp_get_max_threads(), 1);
  const int64_t shares = (p.outputs + share - 1) / share;
  return [=, workspace = Workspace((p.inputs + share * table.taps) * kPanelWidth)](const Io& io) {
    parallel_for(
        p.batch * p.groups * shares, p.inputs * table.taps * table.outputs, [&](int64_t item) {
          const int64_t image_group = item / shares;
          const int64_t group = image_group % p.groups;
          const int64_t first_channel = item % shares * share;
          const int64_t channels = std::min(share, p.outputs - first_channel);
          float* result = io.out() + (image_group * p.outputs + first_channel) * table.inputs;
          for (int64_t c = 0; c < channels; ++c) {
            std::fill_n(result + c * table.inputs, table.inputs,
                        io.in(2) != nullptr ? io.in(2)[group * p.outputs + first_channel + c] : 0);
          }
          float* panel = workspace.mine();
          float* spread = panel + p.inputs * kPanelWidth;
          const MatrixView weights{
              io.in(1) + (group * p.inputs * p.outputs + first_channel) * table.taps, 1,
              p.outputs * table.taps};
          for (int64_t first = 0; first < table.outputs; first += kPanelWidth) {
            const int64_t columns = std::min(kPanelWidth, table.outputs - first);
            pack_panel(
                {io.in(0) + image_group * p.inputs * table.outputs + first, table.outputs, 1},
                p.inputs, columns, panel);
            multiply_panel(weights, channels * table.taps, p.inputs, panel, spread, kPanelWidth,
                           columns);
            for (int64_t row = 0; row < channels * table.taps; ++row) {
              float* plane = result + row / table.taps * table.inputs;
              const int32_t* offsets = table.tap(row % table.taps) + first;
              for (int64_t j = 0; j < columns; ++j) {
                if (offsets[j] >= 0) plane[offsets[j]] += spread[row * kPanelWidth + j];
              }
            }
          }
        });
  };
}

/// Of a convolution, from its output's gradient and its input: a product over all positions of all
/// images, a stretch of them at a time.
Kernel weights_gradient_kernel(const Problem& p) {
  constexpr int64_t kStretch = 512;
  const TapTable table(p.window);
  const int64_t width = p.inputs * table.taps;
  const int64_t panels = panel_count(width);
  const int64_t positions = p.batch * table.outputs;
  const int64_t channels = p.groups * p.outputs;
  return [=,
          by_channel =
              std::make_shared<Tensor>(TensorType{ElementType::Float, {channels, positions}}),
          workspace = Workspace((kStretch + p.outputs) * kPanelWidth)](const Io& io) {
    parallel_for(p.batch * channels, table.outputs, [&](int64_t plane) {
      std::copy_n(
          io.in(0) + plane * table.outputs, table.outputs,
          &by_channel->floats[plane % channels * positions + plane / channels * table.outputs]);
    });
    std::fill_n(io.out(), channels * width, 0);
    parallel_for(p.groups * panels, positions * p.outputs * kPanelWidth, [&](int64_t item) {
      const int64_t group = item / panels;
      const int64_t first = item % panels * kPanelWidth;
      const int64_t columns = std::min(kPanelWidth, width - first);
      float* panel = workspace.mine();
      float* part = panel + kStretch * kPanelWidth;
      for (int64_t from = 0; from < positions; from += kStretch) {
        const int64_t length = std::min(kStretch, positions - from);
        for (int64_t j = 0; j < columns; ++j) {
          const int32_t* offsets = table.tap((first + j) % table.taps);
          const float* plane = io.in(1) + ((from / table.outputs * p.groups + group) * p.inputs +
                                           (first + j) / table.taps) *
                                              table.inputs;
          for (int64_t k = 0, at = from % table.outputs; k < length; ++k, ++at) {
            if (at == table.outputs) {
              at = 0;
              plane += p.groups * p.inputs * table.inputs;
            }
            panel[k * kPanelWidth + j] = offsets[at] < 0 ? 0 : plane[offsets[at]];
          }
        }
        multiply_panel({&by_channel->floats[group * p.outputs * positions + from], positions, 1},
                       p.outputs, length, panel, part, kPanelWidth, kPanelWidth);
        for (int64_t channel = 0; channel < p.outputs; ++channel) {
          float* sums = io.out() + (group * p.outputs + channel) * width + first;
          for (int64_t j = 0; j < columns; ++j) sums[j] += part[channel * kPanelWidth + j];
        }
      }
    });
  };
}

/// Conv and ConvTranspose are each other's gradient, on the same weights.
std::vector<Gradient> gradients(const Problem& p, bool transposed, bool has_bias) {
  constexpr size_t kIncoming = 0, kInput = 1, kWeights = 2;
  Problem reversed = p;
  std::swap(reversed.inputs, reversed.outputs);
  std::swap(reversed.window.input, reversed.window.output);
  const auto of_input = [=] {
    return rewired(transposed ? convolution_kernel(reversed) : transposed_kernel(reversed),
                   {kIncoming, kWeights});
  };
  const auto of_weights = [=]() -> Kernel {
    Kernel weights = transposed ? rewired(weights_gradient_kernel(reversed), {kInput, kIncoming})
                                : weights_gradient_kernel(p);
    if (!has_bias) return weights;
    const int64_t channels = p.groups * p.outputs;
    const Kernel sum =
        summing_kernel({p.batch, channels, checked_count(p.window.output)}, {channels, 1});
    return [=, bias = rewired(sum, {kIncoming}, 1)](const Io& io) {
      weights(io);
      bias(io);
    };
  };
  return {{{0}, of_input},
          {has_bias ? std::vector<size_t>{1, 2} : std::vector<size_t>{1}, of_weights}};
}

/// oneDNN wants [groups,] outputs, inputs, kernel; ConvTranspose stores the inputs first.
Operand weights_operand(const Problem& p, bool transposed) {
  Dims dims = with_batch_and_channels(transposed ? p.inputs : p.outputs,
                                      transposed ? p.outputs : p.inputs, p.window.kernel);
  const size_t first = p.groups > 1 ? 1 : 0;
  if (p.groups > 1) dims.insert(dims.begin(), p.groups);
  if (!transposed) return {1, Role::Weights, dims};
  Dims strides = dense_strides(dims);
  std::swap(dims[first], dims[first + 1]);
  std::swap(strides[first], strides[first + 1]);
  return {1, Role::Weights, dims, strides};
}

BoundOp bind_convolution(OpContext& context, bool transposed) {
  const Dims& x = context.float_input(0, 3).dims;
  const Dims& w = context.float_input(1, 3).dims;
  const Dims kernel(w.begin() + 2, w.end());
  const int64_t groups = context.integer("group", 1);
  if (w.size() != x.size() || groups < 1 || w[0] % groups != 0 || x[1] % groups != 0 ||
      x[1] / groups != (transposed ? w[0] / groups : w[1]) ||
      context.attribute<Dims>("kernel_shape").value_or(kernel) != kernel) {
    throw Error("the weights {} do not fit the input {} in {} group(s)", shape_text(w),
                shape_text(x), groups);
  }
  const Problem p{
      x[0], groups, x[1] / groups, transposed ? w[1] : w[0] / groups,
      transposed ? transposed_window(context, x, kernel) : sliding_window(context, x, kernel)};
  const int64_t channels = checked_count({groups, p.outputs});
  Lowering lowering{{transposed ? Kind::Deconvolution : Kind::Convolution, p.window},
                    {{0}, weights_operand(p, transposed)}};
  if (context.has_input(2)) {
    const Dims& bias = context.float_input(2).dims;
    const bool is_anothers =
        bias.size() == 1 && bias[0] > channels && context.value(2)->has_several_readers;
    if (bias != Dims{channels} && !is_anothers)
      throw Error("the bias {} does not fit {} output channels", shape_text(bias), channels);
    if (is_anothers) {
      context.warnings.emplace_back(
          "a convolution has another's longer bias, as onnxscript 0.5.6 writes when two share an "
          "input. "
          "Its first values are used, as in ONNX Runtime. The times hold, but the outputs are not "
          "those of the model that was exported; export it with dynamo=False for those");
    }
    lowering.operands.push_back({2, Role::Bias, {channels}});
  }
  const bool grows = std::ranges::any_of(p.window.pad_end, [](int64_t pad) { return pad < 0; });
  BoundOp op({ElementType::Float, with_batch_and_channels(x[0], channels, p.window.output)},
             [=] { return transposed ? transposed_kernel(p) : convolution_kernel(p); });
  op.terms_in_a_sum = p.inputs * checked_count(kernel);
  op.gradients = gradients(p, transposed, context.has_input(2));
  return op.lower(lowering, kernel.size() > 3 ? "over three spatial axes"
                            : grows           ? "output_padding beyond the padding"
                                              : nullptr);
}

}  // namespace

OpTable convolution_ops() {
  return {{"Conv", [](OpContext& context) { return bind_convolution(context, false); }},
          {"ConvTranspose", [](OpContext& context) { return bind_convolution(context, true); }}};
}

}  // namespace opscope::runner
