#include "traces/model/descriptor_fields.hpp"

#include "traces/support/text.hpp"

namespace opscope {
namespace {

std::vector<Setting> parse_settings(std::string_view field) {
  std::vector<Setting> settings;
  for (const std::string_view word : split(field, ' ')) {
    const size_t colon = word.find(':');
    if (!word.empty())
      settings.push_back({std::string(word.substr(0, colon)), std::string(word.substr(colon + 1))});
  }
  return settings;
}

std::string_view value_of(const std::vector<Setting>& settings, std::string_view name) {
  const auto found = std::ranges::find(settings, name, &Setting::name);
  return found == settings.end() ? std::string_view() : found->value;
}

std::optional<PostOp::Kind> post_op_kind(std::string_view algorithm) {
  using enum PostOp::Kind;
  for (const auto& [prefix, kind] : {std::pair("eltwise", Eltwise),
                                     {"sum", Sum},
                                     {"binary", Binary},
                                     {"prelu", Prelu},
                                     {"dw", Depthwise}}) {
    if (algorithm.starts_with(prefix)) return kind;
  }
  return std::nullopt;
}

/// From 2.3 the list is "attr-post-ops:a+b"; before, "post_ops:'a;b;';".
std::vector<PostOp> parse_post_ops(std::string_view field, const std::vector<Setting>& settings) {
  constexpr std::string_view kOldStart = "post_ops:'";
  std::string list(value_of(settings, "attr-post-ops"));
  if (const size_t at = field.find(kOldStart); at != std::string_view::npos)
    list = split(field.substr(at + kOldStart.size()), '\'').front();
  // A plus before a digit belongs to a number such as 3.4e+38.
  for (size_t i = 0; i + 1 < list.size(); ++i) {
    if (list[i] == '+' && !is_digit(list[i + 1])) list[i] = ';';
  }
  std::vector<PostOp> post_ops;
  for (const std::string_view entry : split(list, ';')) {
    const auto parts = split(entry, ':');
    if (const auto kind = post_op_kind(parts[0]))
      post_ops.push_back({*kind, std::string(parts[0]), {parts.begin() + 1, parts.end()}});
  }
  return post_ops;
}

/// A wrapper appends the names of the kernels that it calls, as in "conv:any+ref:any". That of
/// "ref_fused_convolution" says nothing about them.
bool names_reference(std::string_view name) {
  for (const std::string_view kernel : split(name, '+')) {
    for (const std::string_view part : split(kernel, ':')) {
      if (part.starts_with("ref") && part != "ref_fused_convolution") return true;
    }
  }
  return false;
}

}  // namespace

Named<Engine> parse_engine(std::string_view word) {
  Named<Engine> engine(word, {});
  engine.value = word.starts_with("cpu")   ? Engine::Cpu
                 : word.starts_with("gpu") ? Engine::Gpu
                                           : Engine::Other;
  return engine;
}

Named<PrimitiveKind> parse_primitive_kind(std::string_view word) {
  using enum PrimitiveKind;
  static constexpr Named<PrimitiveKind>::Spelling kSpellings[]{
      {"reorder", Reorder},
      {"concat", Concat},
      {"sum", Sum},
      {"convolution", Convolution},
      {"deconvolution", Deconvolution},
      {"inner_product", InnerProduct},
      {"matmul", Matmul},
      {"gemm_api", GemmCall},
      {"eltwise", Eltwise},
      {"binary", Binary},
      {"pooling", Pooling},
      {"pooling_v2", Pooling},
      {"softmax", Softmax},
      {"softmax_v2", Softmax},
      {"logsoftmax", LogSoftmax},
      {"batch_normalization", BatchNormalization},
      {"layer_normalization", LayerNormalization},
      {"layer_normalization_v2", LayerNormalization},
      {"group_normalization", GroupNormalization},
      {"lrn", Lrn},
      {"rnn", Rnn},
      {"shuffle", Shuffle},
      {"resampling", Resampling},
      {"reduction", Reduction},
      {"prelu", Prelu},
      {"sdpa", Attention},
      {"brgemm", UkernelProduct},
      {"transform", UkernelPacking}};
  return {word, kSpellings};
}

Named<Propagation> parse_propagation(std::string_view word) {
  using enum Propagation;
  static constexpr Named<Propagation>::Spelling kSpellings[]{
      {"forward_training", ForwardTraining},
      {"forward_inference", ForwardInference},
      {"backward", Backward},
      {"backward_data", BackwardData},
      {"backward_weights", BackwardWeights},
      {"backward_bias", BackwardBias}};
  return {word, kSpellings};
}

Named<DataType> parse_data_type(std::string_view word) {
  using enum DataType;
  static constexpr Named<DataType>::Spelling kSpellings[]{
      {"f64", F64},        {"s64", S64},       {"f32", F32},         {"tf32", Tf32},
      {"s32", S32},        {"f16", F16},       {"bf16", Bf16},       {"s16", S16},
      {"s8", S8},          {"u8", U8},         {"boolean", Boolean}, {"f8_e5m2", Float8},
      {"f8_e4m3", Float8}, {"e8m0", Float8},   {"s4", S4},           {"u4", U4},
      {"f4_e2m1", Float4}, {"f4_e3m0", Float4}};
  return {word, kSpellings};
}

std::string_view to_string(DataType type) {
  constexpr std::string_view kNames[]{"?",   "f64", "s64", "f32",  "tf32", "s32", "f16", "bf16",
                                      "s16", "s8",  "u8",  "bool", "f8",   "s4",  "u4",  "f4"};
  return kNames[static_cast<size_t>(type)];
}

std::optional<double> type_size(DataType type) {
  using enum DataType;
  switch (type) {
    case F64:
    case S64: return 8;
    case F32:
    case Tf32:
    case S32: return 4;
    case F16:
    case Bf16:
    case S16: return 2;
    case S8:
    case U8:
    case Boolean:
    case Float8: return 1;
    case S4:
    case U4:
    case Float4: return 0.5;
    case Unknown: break;
  }
  return std::nullopt;
}

Implementation::Implementation(std::string_view name)
    : text(name),
      is_reference(names_reference(name)),
      uses_amx(contains(name, "amx")),
      is_nchw_pooling(name.starts_with("simple_nchw")),
      is_nchw_normalization(name.starts_with("ncsp_bnorm")) {}

Attributes::Attributes(std::string_view field)
    : text(field),
      settings(parse_settings(field)),
      post_ops(parse_post_ops(field, settings)),
      has_scales(contains(field, "scale")) {}

bool Attributes::has(PostOp::Kind kind) const {
  return std::ranges::find(post_ops, kind, &PostOp::kind) != post_ops.end();
}

Auxiliary::Auxiliary(std::string_view field)
    : text(field),
      settings(parse_settings(field)),
      algorithm(value_of(settings, "alg")),
      flags(value_of(settings, "flags")),
      axis(parse_integer(value_of(settings, "axis"))),
      alpha(parse_number(value_of(settings, "alpha")).value_or(0)),
      beta(parse_number(value_of(settings, "beta")).value_or(0)),
      is_addition(algorithm == "binary_add"),
      has_given_statistics(contains(flags, "G")),
      is_bidirectional(contains(value_of(settings, "direction"), "bidirectional")),
      rnn_gates(contains(algorithm, "lstm")  ? 4
                : contains(algorithm, "gru") ? 3
                                             : 1),
      joins_directions(value_of(settings, "direction") == "bidirectional_concat"),
      has_extra_bias(contains(algorithm, "lbr") || contains(algorithm, "linear_before_reset")),
      products(parse_integer(value_of(settings, "bs")).value_or(1)) {}

}  // namespace opscope
