#include "profiler/runner/engine/primitives.hpp"

#include <algorithm>

#include "profiler/runner/engine/attributes.hpp"

static_assert(DNNL_VERSION_MAJOR > 2 || DNNL_VERSION_MINOR >= 6,
              "the runner needs oneDNN 2.6 or later");

namespace opscope::runner {
namespace {

using dnnl::algorithm;
using Flags = dnnl::normalization_flags;
using Kind = PrimitiveSpec::Kind;
using Pass = PrimitiveSpec::Pass;

#if OPSCOPE_ONEDNN_3
using Pooling = dnnl::pooling_forward;
using PoolingBackward = dnnl::pooling_backward;
using Softmax = dnnl::softmax_forward;
#else
using Pooling = dnnl::pooling_v2_forward;
using PoolingBackward = dnnl::pooling_v2_backward;
using Softmax = dnnl::softmax_v2_forward;
#endif

/// Only the second version of clip has no gradient at its upper bound, as in the frameworks.
algorithm eltwise_algorithm(const PrimitiveSpec& spec) {
  const bool trains_clip =
      spec.pass != Pass::Inference && spec.activation.kind == Activation::Kind::Clip;
  return trains_clip ? algorithm::eltwise_clip_v2 : activation_algorithm(spec.activation.kind);
}

algorithm algorithm_of(Kind kind) {
  switch (kind) {
    case Kind::MaxPool: return algorithm::pooling_max;
    case Kind::AveragePool: return algorithm::pooling_avg_exclude_padding;
    case Kind::AveragePoolWithPadding: return algorithm::pooling_avg_include_padding;
    case Kind::ResizeNearest: return algorithm::resampling_nearest;
    case Kind::ResizeLinear: return algorithm::resampling_linear;
    case Kind::Add: return algorithm::binary_add;
    case Kind::Subtract: return algorithm::binary_sub;
    case Kind::Multiply: return algorithm::binary_mul;
    case Kind::Divide: return algorithm::binary_div;
    case Kind::Maximum: return algorithm::binary_max;
    case Kind::Minimum: return algorithm::binary_min;
    case Kind::Mean: return algorithm::reduction_mean;
    case Kind::ReduceSum: return algorithm::reduction_sum;
    case Kind::ReduceProduct: return algorithm::reduction_mul;
    case Kind::ReduceMax: return algorithm::reduction_max;
    case Kind::ReduceMin: return algorithm::reduction_min;
    case Kind::ReduceL2: return algorithm::reduction_norm_lp_sum;
    case Kind::Softmax: return algorithm::softmax_accurate;
    case Kind::LogSoftmax: return algorithm::softmax_log;
    default: return algorithm::undef;
  }
}

/// 2.6 has an operation descriptor in between; the arguments are mostly the same.
struct Describer {
  const dnnl::engine& engine;
  dnnl::primitive_attr attr;

  template <typename Primitive, typename... Args>
  dnnl::primitive_desc_base make(const Args&... args) const {
#if OPSCOPE_ONEDNN_3
    return typename Primitive::primitive_desc(engine, args..., attr);
#else
    return typename Primitive::primitive_desc(typename Primitive::desc(args...), attr, engine);
#endif
  }

  template <typename Primitive, typename Forward, typename... Args>
  dnnl::primitive_desc_base make_backward(const dnnl::primitive_desc_base& forward,
                                          const Args&... args) const {
    const typename Forward::primitive_desc hint(forward.get());
#if OPSCOPE_ONEDNN_3
    return typename Primitive::primitive_desc(engine, args..., hint, attr);
#else
    return
        typename Primitive::primitive_desc(typename Primitive::desc(args...), attr, engine, hint);
#endif
  }
};

/// A primitive's tensors, and its window as oneDNN counts it.
struct Tensors {
  Tensors(const PrimitiveSpec& spec, const std::vector<Argument>& inputs)
      : gaps(spec.window.dilations) {
    const auto input = [&](int number) { return desc_among(inputs, number); };
    source = input(DNNL_ARG_SRC);
    second_source = input(DNNL_ARG_SRC_1);
    weights = input(DNNL_ARG_WEIGHTS);
    bias = input(DNNL_ARG_BIAS);
    affine =
        input(DNNL_ARG_SHIFT).is_zero() ? Flags::use_scale : Flags::use_scale | Flags::use_shift;
    for (int64_t& gap : gaps) --gap;
  }

  Desc source, second_source, weights, bias;
  Flags affine;
  Dims gaps;
};

// Where 2.6 takes one descriptor for the input and the output, 3.x takes two.
#if OPSCOPE_ONEDNN_3
#define OPSCOPE_IN_AND_OUT(desc) desc, desc
#else
#define OPSCOPE_IN_AND_OUT(desc) desc
#endif

dnnl::primitive_desc_base describe_joining(const Describer& d, const PrimitiveSpec& spec,
                                           const std::vector<Argument>& inputs) {
  std::vector<Desc> sources(inputs.size());
  std::ranges::transform(inputs, sources.begin(), &Argument::desc);
  const std::vector<float> ones(sources.size(), 1);
#if OPSCOPE_ONEDNN_3
  if (spec.kind == Kind::Sum) return dnnl::sum::primitive_desc(d.engine, ones, sources, d.attr);
  return dnnl::concat::primitive_desc(d.engine, spec.axis, sources, d.attr);
#else
  if (spec.kind == Kind::Sum) return dnnl::sum::primitive_desc(ones, sources, d.engine, d.attr);
  return dnnl::concat::primitive_desc(spec.axis, sources, d.engine, d.attr);
#endif
}

dnnl::primitive_desc_base describe_forward(const Describer& d, const PrimitiveSpec& spec,
                                           const std::vector<Argument>& inputs,
                                           const Desc& result) {
  const auto [source, second_source, weights, bias, affine, gaps] = Tensors(spec, inputs);
  const Window& w = spec.window;
  const bool is_inference = spec.pass == Pass::Inference;
  const auto pass =
      is_inference ? dnnl::prop_kind::forward_inference : dnnl::prop_kind::forward_training;
  switch (spec.kind) {
    case Kind::Convolution:
      return d.make<dnnl::convolution_forward>(pass, algorithm::convolution_direct, source, weights,
                                               bias, result, w.strides, gaps, w.pad_begin,
                                               w.pad_end);
    case Kind::Deconvolution:
      return d.make<dnnl::deconvolution_forward>(pass, algorithm::deconvolution_direct, source,
                                                 weights, bias, result, w.strides, gaps,
                                                 w.pad_begin, w.pad_end);
    case Kind::InnerProduct:
      return d.make<dnnl::inner_product_forward>(pass, source, weights, bias, result);
    case Kind::MatMul: return d.make<dnnl::matmul>(source, weights, bias, result);
    case Kind::MaxPool:
    case Kind::AveragePool:
    case Kind::AveragePoolWithPadding:
      return d.make<Pooling>(pass, algorithm_of(spec.kind), source, result, w.strides, w.kernel,
                             gaps, w.pad_begin, w.pad_end);
    case Kind::BatchNorm:
      return d.make<dnnl::batch_normalization_forward>(
          pass, OPSCOPE_IN_AND_OUT(source), spec.epsilon,
          is_inference ? affine | Flags::use_global_stats : affine);
    case Kind::LayerNorm:
      return d.make<dnnl::layer_normalization_forward>(pass, OPSCOPE_IN_AND_OUT(source),
                                                       spec.epsilon, affine);
    case Kind::Lrn:
      return d.make<dnnl::lrn_forward>(pass, algorithm::lrn_across_channels,
                                       OPSCOPE_IN_AND_OUT(source), spec.lrn.size, spec.lrn.alpha,
                                       spec.lrn.beta, spec.lrn.bias);
    case Kind::ResizeNearest:
    case Kind::ResizeLinear:
      return d.make<dnnl::resampling_forward>(pass, algorithm_of(spec.kind), source, result);
    case Kind::Eltwise:
      return d.make<dnnl::eltwise_forward>(pass, eltwise_algorithm(spec),
                                           OPSCOPE_IN_AND_OUT(source), spec.activation.alpha,
                                           spec.activation.beta);
    case Kind::Add:
    case Kind::Subtract:
    case Kind::Multiply:
    case Kind::Divide:
    case Kind::Maximum:
    case Kind::Minimum:
      return d.make<dnnl::binary>(algorithm_of(spec.kind), source, second_source,
                                  retyped(source, stored_type(result)));
    case Kind::Transposition:
    case Kind::Requantization:
      return dnnl::reorder::primitive_desc(d.engine, source, d.engine, result, d.attr);
    case Kind::Sum:
    case Kind::Concat: return describe_joining(d, spec, inputs);
    case Kind::Prelu:
#if OPSCOPE_ONEDNN_3
      return d.make<dnnl::prelu_forward>(pass, source, weights, source);
#else
      return d.make<dnnl::prelu_forward>(pass, source, weights);
#endif
    case Kind::Softmax:
    case Kind::LogSoftmax:
      return d.make<Softmax>(pass, algorithm_of(spec.kind), source, source, spec.axis);
    case Kind::Mean:
    case Kind::ReduceSum:
    case Kind::ReduceProduct:
    case Kind::ReduceMax:
    case Kind::ReduceMin:
    case Kind::ReduceL2: break;
  }
  return d.make<dnnl::reduction>(algorithm_of(spec.kind), source, result,
                                 spec.kind == Kind::ReduceL2 ? 2.0F : 0.0F, 0.0F);
}

template <typename Forward, typename ForData, typename ForWeights>
dnnl::primitive_desc_base describe_convolution_backward(const Describer& d,
                                                        const PrimitiveSpec& spec,
                                                        const dnnl::primitive_desc_base& forward,
                                                        const Tensors& t, const Desc& result,
                                                        algorithm direct) {
  const Window& w = spec.window;
  if (spec.pass == Pass::BackwardData)
    return d.make_backward<ForData, Forward>(forward, direct, t.source, t.weights, result,
                                             w.strides, t.gaps, w.pad_begin, w.pad_end);
  return d.make_backward<ForWeights, Forward>(forward, direct, t.source, t.weights, t.bias, result,
                                              w.strides, t.gaps, w.pad_begin, w.pad_end);
}

/// Each gradient is asked for in the layout of its tensor.
dnnl::primitive_desc_base describe_backward(const Describer& d, const PrimitiveSpec& spec,
                                            const dnnl::primitive_desc_base& forward,
                                            const Tensors& t, const Desc& result) {
  using namespace dnnl;
  const Window& w = spec.window;
  switch (spec.kind) {
    case Kind::Convolution:
      return describe_convolution_backward<convolution_forward, convolution_backward_data,
                                           convolution_backward_weights>(
          d, spec, forward, t, result, algorithm::convolution_direct);
    case Kind::Deconvolution:
      return describe_convolution_backward<deconvolution_forward, deconvolution_backward_data,
                                           deconvolution_backward_weights>(
          d, spec, forward, t, result, algorithm::deconvolution_direct);
    case Kind::InnerProduct:
      if (spec.pass == Pass::BackwardData)
        return d.make_backward<inner_product_backward_data, inner_product_forward>(
            forward, t.source, t.weights, result);
      return d.make_backward<inner_product_backward_weights, inner_product_forward>(
          forward, t.source, t.weights, t.bias, result);
    case Kind::MaxPool:
    case Kind::AveragePool:
    case Kind::AveragePoolWithPadding:
      return d.make_backward<PoolingBackward, Pooling>(forward, algorithm_of(spec.kind), t.source,
                                                       result, w.strides, w.kernel, t.gaps,
                                                       w.pad_begin, w.pad_end);
    case Kind::BatchNorm:
      return d.make_backward<batch_normalization_backward, batch_normalization_forward>(
          forward, prop_kind::backward, OPSCOPE_IN_AND_OUT(t.source), t.source, spec.epsilon,
          t.affine);
    case Kind::Eltwise:
      return d.make_backward<eltwise_backward, eltwise_forward>(
          forward, eltwise_algorithm(spec), OPSCOPE_IN_AND_OUT(t.source), t.source,
          spec.activation.alpha, spec.activation.beta);
    default: throw error(dnnl_unimplemented, "no backward primitive");
  }
}

}  // namespace

Dims dims_of(const Desc& desc) {
#if OPSCOPE_ONEDNN_3
  return desc.get_dims();
#else
  return desc.dims();
#endif
}

Dims strides_of(const Desc& desc) {
#if OPSCOPE_ONEDNN_3
  return desc.get_strides();
#else
  const auto& strides = desc.data.format_desc.blocking.strides;
  return {strides, strides + desc.data.ndims};
#endif
}

StoredType stored_type(const Desc& desc) {
#if OPSCOPE_ONEDNN_3
  return desc.get_data_type();
#else
  return desc.data_type();
#endif
}

const char* missing_in_this_version(const PrimitiveSpec& spec) {
  const bool missing =
      spec.kind == Kind::Eltwise && activation_algorithm(spec.activation.kind) == algorithm::undef;
  return missing ? "this version of oneDNN has no such primitive" : nullptr;
}

dnnl::primitive_desc_base describe_primitive(const dnnl::engine& engine, const PrimitiveSpec& spec,
                                             const std::vector<Argument>& inputs,
                                             const Desc& result) {
  const Describer d{engine, attributes(spec, inputs)};
  const auto forward = describe_forward(d, spec, inputs, result);
  return spec.is_backward() ? describe_backward(d, spec, forward, {spec, inputs}, result) : forward;
}

bool has_fast_kernel(const dnnl::engine& engine, const PrimitiveSpec& spec,
                     const std::vector<Argument>& inputs, const Desc& result) {
  try {
    return !Implementation(describe_primitive(engine, spec, inputs, result).impl_info_str())
                .is_reference;
  } catch (const dnnl::error&) {
    return false;
  }
}

dnnl::primitive_desc_base describe_reorder(const dnnl::engine& engine, const Desc& from,
                                           const Desc& to) {
  return dnnl::reorder::primitive_desc(engine, from, engine, to, attributes());
}

Desc chosen_desc(const dnnl::primitive_desc_base& primitive, int number) {
  return primitive.query_md(dnnl::query::exec_arg_md, number);
}

}  // namespace opscope::runner
