#pragma once

// A oneDNN primitive, described without oneDNN's headers or any one version's API.

#include "traces/model/descriptor.hpp"

namespace opscope::runner {

struct Activation {
  enum class Kind : uint8_t {
    Relu,
    Clip,
    Sigmoid,
    Tanh,
    Softplus,
    Elu,
    HardSigmoid,
    HardSwish,
    GeluErf,
    GeluTanh,
    Sqrt,
    Pow,
    Swish,
    Linear,
    Exp,
    Log,
    Abs,
    Round
  };
  Kind kind = Kind::Relu;
  float alpha = 0, beta = 0;  ///< as oneDNN defines them
};

/// What a primitive does to its result before it writes it.
struct FusedOp {
  /// Sum adds what the destination holds. Add and Multiply take the next operand of role Fused.
  enum class Kind : uint8_t { Activation, Sum, Add, Multiply };
  Kind kind = Kind::Activation;
  Activation activation;

  static FusedOp linear(float factor, float addend) {
    return {Kind::Activation, {Activation::Kind::Linear, factor, addend}};
  }
};

/// A sliding window over the spatial axes. A dilation of 1 is none.
struct Window {
  Dims input, output, kernel, strides, dilations, pad_begin, pad_end;
};

struct PrimitiveSpec {
  enum class Kind : uint8_t {
    Convolution,
    Deconvolution,
    InnerProduct,
    MatMul,
    MaxPool,
    AveragePool,
    AveragePoolWithPadding,
    BatchNorm,
    Lrn,
    ResizeNearest,
    ResizeLinear,
    Eltwise,
    Add,
    Subtract,
    Multiply,
    Divide,
    Sum,
    Concat,
    Prelu,
    Softmax,
    LogSoftmax,
    LayerNorm,
    Mean,
    Maximum,
    Minimum,
    ReduceSum,
    ReduceProduct,
    ReduceMax,
    ReduceMin,
    ReduceL2,
    /// Reorders: the first into its result's strides, and the second into its result's type.
    Transposition,
    Requantization,
  };
  enum class Pass : uint8_t { Inference, Training, BackwardData, BackwardWeights };
  Kind kind = Kind::Eltwise;
  Window window;
  Activation activation;
  int axis = 0;
  float epsilon = 0;
  struct {
    int64_t size;
    float alpha, beta, bias;
  } lrn{};
  std::vector<FusedOp> post_ops;

  Pass pass = Pass::Inference;
  /// The values of the operands of role Multiplier, where they are constant. oneDNN 2.6 needs them
  /// when it makes the primitive.
  std::vector<float> multipliers;

  bool is_backward() const { return pass == Pass::BackwardData || pass == Pass::BackwardWeights; }
  bool has_weights() const { return is_convolution() || is_product(); }
  bool is_product() const { return kind == Kind::InnerProduct || kind == Kind::MatMul; }
  bool is_convolution() const { return kind == Kind::Convolution || kind == Kind::Deconvolution; }
  bool is_pooling() const {
    return kind == Kind::MaxPool || kind == Kind::AveragePool ||
           kind == Kind::AveragePoolWithPadding;
  }
  bool is_reorder() const { return kind == Kind::Transposition || kind == Kind::Requantization; }
  bool is_resize() const { return kind == Kind::ResizeNearest || kind == Kind::ResizeLinear; }
  /// It works on channels and spatial axes, so a forced layout applies to it.
  bool is_spatial() const {
    return is_convolution() || is_pooling() || is_resize() || kind == Kind::BatchNorm ||
           kind == Kind::Lrn;
  }
};

/// One of an op's inputs or outputs as a primitive's argument.
struct Operand {
  enum class Role : uint8_t {
    Source,
    Weights,
    Destination,
    Bias,
    Scale,
    Shift,
    Mean,
    Variance,
    Fused,
    /// Of the result, for each channel or for all; in a sum of two, one for each source.
    Multiplier,
    Divisor,  ///< a Multiplier's reciprocal
    SourceZeroPoint,
    WeightsZeroPoint,
    ResultZeroPoint
  };
  size_t input = 0;
  Role role = Role::Source;
  /// The same dense bytes under other sizes, and strides if those are not dense; empty for its own.
  Dims dims, strides;
  bool is_gradient = false;

  bool has_layout_to_choose() const {
    return role == Role::Source || role == Role::Weights || role == Role::Destination;
  }
};

struct Lowering {
  PrimitiveSpec spec;
  std::vector<Operand> operands;
  Dims result;  ///< the primitive's output sizes, where they differ from the op's
  /// Outputs other than the destination: statistics, or in a backward pass the gradients.
  std::vector<Operand> further_results;
  Dims result_strides;  ///< where the op's dense output is a permutation of `result`
};

}  // namespace opscope::runner
