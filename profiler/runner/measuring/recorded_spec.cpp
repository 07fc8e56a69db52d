#include "profiler/runner/measuring/recorded_spec.hpp"

#include <algorithm>
#include <map>

#include "profiler/runner/model/tensor.hpp"
#include "traces/model/problem_shape.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::runner {
namespace {

using Kind = PrimitiveSpec::Kind;
using Pass = PrimitiveSpec::Pass;

float as_float(double value) { return static_cast<float>(std::clamp(value, -3e38, 3e38)); }

Activation activation_of(std::string_view algorithm, float alpha, float beta) {
  using enum Activation::Kind;
  static const std::map<std::string_view, Activation::Kind> kinds{
      {"eltwise_relu", Relu},
      {"eltwise_clip", Clip},
      {"eltwise_clip_v2", Clip},
      {"eltwise_logistic", Sigmoid},
      {"eltwise_tanh", Tanh},
      {"eltwise_soft_relu", Softplus},
      {"eltwise_elu", Elu},
      {"eltwise_hardsigmoid", HardSigmoid},
      {"eltwise_hardswish", HardSwish},
      {"eltwise_gelu_erf", GeluErf},
      {"eltwise_gelu_tanh", GeluTanh},
      {"eltwise_sqrt", Sqrt},
      {"eltwise_pow", Pow},
      {"eltwise_swish", Swish},
      {"eltwise_linear", Linear},
      {"eltwise_exp", Exp},
      {"eltwise_log", Log},
      {"eltwise_abs", Abs},
      {"eltwise_round", Round}};
  if (algorithm == "eltwise_bounded_relu") return {Clip, 0, alpha};
  if (!kinds.contains(algorithm)) throw Error("{} is not replayed", algorithm);
  return {kinds.at(algorithm), algorithm == "eltwise_soft_relu" && alpha == 0 ? 1 : alpha, beta};
}

std::vector<FusedOp> post_ops_of(const Descriptor& d) {
  std::vector<FusedOp> post_ops;
  for (const auto& [name, value] : d.attributes.settings) {
    const bool is_known = contains(name, "scratchpad") || name == "attr-post-ops" ||
                          (name == "attr-fpmath" && value.starts_with("strict"));
    if (!is_known) throw Error("{} is not replayed", name);
  }
  for (const PostOp& post_op : d.attributes.post_ops) {
    const auto parameter = [&](size_t i) {
      return i < post_op.parameters.size()
                 ? as_float(parse_number(post_op.parameters[i]).value_or(0))
                 : 0;
    };
    post_ops.push_back(
        post_op.kind == PostOp::Kind::Sum
            ? FusedOp{FusedOp::Kind::Sum}
            : FusedOp{.activation = activation_of(post_op.algorithm, parameter(0), parameter(1))});
  }
  return post_ops;
}

Kind kind_of(const Descriptor& d) {
  static const std::map<std::string, Kind> kinds{
      {"convolution_direct", Kind::Convolution},
      {"convolution_auto", Kind::Convolution},
      {"deconvolution_direct", Kind::Deconvolution},
      {"inner_product", Kind::InnerProduct},
      {"matmul", Kind::MatMul},
      {"pooling_max", Kind::MaxPool},
      {"pooling_avg_exclude_padding", Kind::AveragePool},
      {"pooling_avg_include_padding", Kind::AveragePoolWithPadding},
      {"batch_normalization", Kind::BatchNorm},
      {"layer_normalization", Kind::LayerNorm},
      {"binary_add", Kind::Add},
      {"binary_sub", Kind::Subtract},
      {"binary_mul", Kind::Multiply},
      {"binary_div", Kind::Divide},
      {"sum", Kind::Sum},
      {"concat", Kind::Concat},
      {"softmax", Kind::Softmax},
      {"softmax_accurate", Kind::Softmax},
      {"softmax_log", Kind::LogSoftmax},
      {"logsoftmax", Kind::LogSoftmax},
      {"resampling_nearest", Kind::ResizeNearest},
      {"resampling_linear", Kind::ResizeLinear},
      {"reduction_mean", Kind::Mean}};
  if (d.kind == PrimitiveKind::Eltwise) return Kind::Eltwise;
  const std::string& algorithm = d.auxiliary.algorithm;
  const std::string& name = algorithm.empty() ? d.kind.text : algorithm;
  if (!kinds.contains(name)) throw Error("{} is not replayed", name);
  return kinds.at(name);
}

Window window_of(const Descriptor& d, const Dims& source, const Dims& result) {
  constexpr int64_t kLargest = 1 << 20;
  if (source.size() < 3 || result.size() != source.size()) throw Error("its sizes are unknown");
  const size_t axes = source.size() - 2;
  const auto sizes = [&](char prefix, int64_t usual) {
    Dims all = spatial_sizes(d.shape, prefix);
    all.insert(all.begin(), axes, usual);
    if (std::ranges::any_of(all, [](int64_t size) { return std::abs(size) > kLargest; }))
      throw Error("its window is too large");
    return Dims(all.end() - static_cast<ptrdiff_t>(axes), all.end());
  };
  Window w{{source.begin() + 2, source.end()},
           {result.begin() + 2, result.end()},
           sizes('k', 1),
           sizes('s', 1),
           sizes('d', 0),
           sizes('p', 0)};
  const bool is_transposed = d.kind == PrimitiveKind::Deconvolution;
  for (size_t i = 0; i < axes; ++i) {
    if (w.strides[i] < 1 || w.kernel[i] < 1 || std::max(w.input[i], w.output[i]) > INT32_MAX)
      throw Error("its window is not valid");
    // The log leaves out the padding at the end, and counts dilation from 0.
    const int64_t extent = (w.kernel[i] - 1) * ++w.dilations[i] + 1;
    const int64_t reach = ((is_transposed ? w.input : w.output)[i] - 1) * w.strides[i] + extent;
    w.pad_end.push_back(
        std::max<int64_t>(reach - (is_transposed ? w.output : w.input)[i] - w.pad_begin[i], 0));
  }
  return w;
}

}  // namespace

RecordedSpec recorded_spec(const Descriptor& d) {
  if (d.engine.text != "cpu") throw Error("it ran on a {}", d.engine.text);
  RecordedSpec recorded{{.kind = kind_of(d), .epsilon = 1e-5F, .post_ops = post_ops_of(d)}};
  PrimitiveSpec& spec = recorded.spec;
  for (const TensorDesc& tensor : d.tensors) {
    const std::string_view name =
        std::string_view(tensor.name)
            .substr(tensor.name.starts_with("diff_") && spec.has_weights() ? 5 : 0);
    if (name == "src" || name == "data" || (name == "diff_src" && recorded.sources.empty()))
      recorded.sources.push_back(tensor);
    if (name == "dst" || name == "data" || name == "diff_dst") recorded.result = tensor;
    if (name == "wei") recorded.weights = tensor;
    if (name == "bia" && !tensor.dims.empty()) recorded.bias = tensor;
    if (tensor.is_view) throw Error("it works on part of a tensor");
    if (checked_count(tensor.dims) == 0) throw Error("a tensor is empty");
  }
  if (recorded.sources.empty() || recorded.sources[0].dims.empty() ||
      recorded.result.dims.empty() || spec.has_weights() != recorded.weights.has_value())
    throw Error("its sizes are unknown");
  const Dims& source = recorded.sources[0].dims;
  spec.pass = d.propagation == Propagation::BackwardWeights   ? Pass::BackwardWeights
              : d.is_backward                                 ? Pass::BackwardData
              : d.propagation == Propagation::ForwardTraining ? Pass::Training
                                                              : Pass::Inference;
  spec.axis =
      static_cast<int>(std::clamp<int64_t>(d.auxiliary.axis.value_or(0), 0, kMostDimensions));
  if (spec.is_convolution() || d.kind == PrimitiveKind::Pooling)
    spec.window = window_of(d, source, recorded.result.dims);
  if (spec.kind == Kind::Eltwise)
    spec.activation = activation_of(d.auxiliary.algorithm, as_float(d.auxiliary.alpha),
                                    as_float(d.auxiliary.beta));
  if (spec.kind == Kind::BatchNorm || spec.kind == Kind::LayerNorm) {
    const std::string& flags = d.auxiliary.flags;
    const bool has_statistics = d.auxiliary.has_given_statistics;
    if (flags.find_first_not_of("GCHS") != std::string::npos || source.size() < 2 ||
        (has_statistics && d.is_backward))
      throw Error("a normalization with the flags {} is not replayed", flags);
    if (spec.kind == Kind::BatchNorm && !d.is_backward)
      spec.pass = has_statistics ? Pass::Inference : Pass::Training;
    recorded.affine_size = spec.kind == Kind::BatchNorm ? source[1] : source.back();
  }
  return recorded;
}

}  // namespace opscope::runner
