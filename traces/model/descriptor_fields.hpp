#pragma once

// The fields of oneDNN's description of a primitive, each parsed once.

#include <cstdint>
#include <optional>
#include <vector>

#include "traces/model/data_type.hpp"
#include "traces/model/named.hpp"

namespace opscope {

enum class Engine : uint8_t { Other, Cpu, Gpu };
/// A transfer such as "cpu2gpu" belongs to the engine that it starts from.
Named<Engine> parse_engine(std::string_view word);

/// The "_v2" kinds of oneDNN 2.x count as the kinds that they became.
enum class PrimitiveKind : uint8_t {
  Other,
  Reorder,
  Concat,
  Sum,
  Convolution,
  Deconvolution,
  InnerProduct,
  Matmul,
  GemmCall,
  Eltwise,
  Binary,
  Pooling,
  Softmax,
  LogSoftmax,
  BatchNormalization,
  LayerNormalization,
  GroupNormalization,
  Lrn,
  Rnn,
  Shuffle,
  Resampling,
  Reduction,
  Prelu,
  Attention,
  UkernelProduct,
  UkernelPacking
};
Named<PrimitiveKind> parse_primitive_kind(std::string_view word);

enum class Propagation : uint8_t {
  None,
  ForwardTraining,
  ForwardInference,
  Backward,
  BackwardData,
  BackwardWeights,
  BackwardBias
};
Named<Propagation> parse_propagation(std::string_view word);

Named<DataType> parse_data_type(std::string_view word);
/// "?" for an unknown one.
std::string_view to_string(DataType type);
/// Bytes per element; a half for 4-bit types.
std::optional<double> type_size(DataType type);

/// The kernel that oneDNN chose.
struct Implementation {
  Implementation() = default;
  explicit Implementation(std::string_view name);

  std::string text;
  /// oneDNN's unoptimised fallback.
  bool is_reference = false;
  bool uses_amx = false;
  /// Kernels that only plain NCHW tensors get, and that are slower than their vectorised kin.
  bool is_nchw_pooling = false, is_nchw_normalization = false;
};

/// One "name:value" word of the attributes or the auxiliary field.
struct Setting {
  std::string name, value;
};

struct PostOp {
  enum class Kind : uint8_t { Eltwise, Sum, Binary, Prelu, Depthwise };
  Kind kind = Kind::Eltwise;
  std::string algorithm;  ///< "eltwise_relu", "sum", "binary_add"...
  std::vector<std::string> parameters;
};

struct Attributes {
  Attributes() = default;
  explicit Attributes(std::string_view field);

  bool has(PostOp::Kind kind) const;

  std::string text;
  std::vector<Setting> settings;
  std::vector<PostOp> post_ops;
  bool has_scales = false;
};

struct Auxiliary {
  Auxiliary() = default;
  explicit Auxiliary(std::string_view field);

  std::string text;
  std::vector<Setting> settings;
  std::string algorithm;  ///< "convolution_direct", "binary_add"...
  std::string flags;      ///< a normalization's letters
  std::optional<int64_t> axis;
  double alpha = 0, beta = 0;
  bool is_addition = false, has_given_statistics = false, is_bidirectional = false;
  int64_t rnn_gates = 1;
  bool joins_directions = false, has_extra_bias = false;  ///< of an RNN
  int64_t products = 1;                                   ///< that one call of a ukernel adds up
};

}  // namespace opscope
