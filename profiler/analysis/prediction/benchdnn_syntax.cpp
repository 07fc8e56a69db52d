#include "profiler/analysis/prediction/benchdnn_syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

using Words = std::vector<std::string>;

const std::map<PrimitiveKind, const char*> kDrivers{{PrimitiveKind::Convolution, "conv"},
                                                    {PrimitiveKind::Deconvolution, "deconv"},
                                                    {PrimitiveKind::InnerProduct, "ip"},
                                                    {PrimitiveKind::Matmul, "matmul"},
                                                    {PrimitiveKind::Pooling, "pool"},
                                                    {PrimitiveKind::BatchNormalization, "bnorm"},
                                                    {PrimitiveKind::LayerNormalization, "lnorm"},
                                                    {PrimitiveKind::GroupNormalization, "gnorm"},
                                                    {PrimitiveKind::Lrn, "lrn"},
                                                    {PrimitiveKind::Eltwise, "eltwise"},
                                                    {PrimitiveKind::Softmax, "softmax"},
                                                    {PrimitiveKind::Binary, "binary"},
                                                    {PrimitiveKind::Sum, "sum"},
                                                    {PrimitiveKind::Concat, "concat"},
                                                    {PrimitiveKind::Reorder, "reorder"},
                                                    {PrimitiveKind::Rnn, "rnn"},
                                                    {PrimitiveKind::Reduction, "reduction"},
                                                    {PrimitiveKind::Resampling, "resampling"},
                                                    {PrimitiveKind::Prelu, "prelu"},
                                                    {PrimitiveKind::Shuffle, "shuffle"}};

const std::map<Propagation, const char*> kDirections{{Propagation::ForwardTraining, "FWD_D"},
                                                     {Propagation::ForwardInference, "FWD_I"},
                                                     {Propagation::BackwardData, "BWD_D"},
                                                     {Propagation::BackwardWeights, "BWD_W"},
                                                     {Propagation::Backward, "BWD_DW"}};

std::string_view after_first(std::string_view text, char separator) {
  return text.substr(text.find(separator) + 1);
}

/// Weights with compensation carry more than their tag says, so the kernel has to choose them.
std::string tag_of(const TensorDesc& tensor) {
  const bool is_compensated = tensor.name.starts_with("wei") && contains(tensor.flags, ":");
  return tensor.was_any || tensor.tag.empty() || is_compensated ? "any" : tensor.tag;
}

class CommandWriter {
 public:
  CommandWriter(const Descriptor& descriptor, Words& left_out)
      : d_(descriptor), left_out_(left_out) {}

  std::string write() {
    words_ = {"benchdnn", fmt::format("--{}", kDrivers.at(d_.kind.value)), "--mode=P",
              "--allow-enum-tags-only=0"};
    if (d_.engine == Engine::Gpu) add("engine", "gpu");
    if (kDirections.contains(d_.propagation.value))
      add(d_.kind == PrimitiveKind::Rnn ? "prop" : "dir", kDirections.at(d_.propagation.value));
    add_tensors();
    add_strides();
    for (const Setting& setting : d_.auxiliary.settings) add_auxiliary(setting);
    for (const Setting& setting : d_.attributes.settings) add_attribute(setting);
    // Older versions add the result's sizes, and a select those of its condition.
    auto sizes = split(split(d_.shape, ' ').front(), ':');
    if (d_.kind.is_any_of(PrimitiveKind::Matmul, PrimitiveKind::Binary))
      sizes.resize(std::min<size_t>(sizes.size(), 2));
    words_.push_back(join({sizes.begin(), sizes.end()}, ":"));
    for (std::string& word : words_) word = shell_quoted(word);
    return join(words_, " ");
  }

 private:
  void add(std::string_view option, std::string_view value) {
    words_.push_back(fmt::format("--{}={}", option, value));
  }

  /// Releases and directions name a tensor in several ways. Never null.
  const TensorDesc& tensor(const std::string& name) const {
    for (const std::string& known : {name, "diff_" + name, std::string("data")}) {
      if (const TensorDesc* found = d_.tensor(known)) return *found;
    }
    return *d_.source();
  }
  const std::string& type(const std::string& name) const { return tensor(name).type.text; }
  std::string tag(const std::string& name) const { return tag_of(tensor(name)); }

  void add_tensors() {
    const std::string both_types =
        type("src") + (type("dst") != type("src") ? ":" + type("dst") : "");
    switch (d_.kind.value) {
      case PrimitiveKind::Convolution:
      case PrimitiveKind::Deconvolution:
      case PrimitiveKind::InnerProduct:
      case PrimitiveKind::Matmul: return add_weighted();
      case PrimitiveKind::Rnn: return add_recurrent();
      case PrimitiveKind::Binary:
      case PrimitiveKind::Sum:
      case PrimitiveKind::Concat:
      case PrimitiveKind::Softmax:
      case PrimitiveKind::Reduction:
      case PrimitiveKind::Reorder: return add_sources_and_result();
      case PrimitiveKind::Prelu:
        add("sdt", type("src") + ':' + type("wei"));
        return add("stag", tag("src") + ':' + tag("wei"));
      case PrimitiveKind::Resampling:
        add("sdt", type("src"));
        add("ddt", type("dst"));
        return add("tag", tensor("src").tag);
      case PrimitiveKind::LayerNormalization:
      case PrimitiveKind::GroupNormalization:
        add("dt", both_types);
        add("tag", tag("src") + ':' + tag("dst"));
        if (d_.tensor("stats") != nullptr) add("stat_tag", tag("stats"));
        if (d_.tensor("scale") != nullptr) add("ss_dt", type("scale"));
        return;
      default:
        add("dt", d_.kind == PrimitiveKind::Pooling ? both_types : type("src"));
        add("tag", tensor("src").tag);
    }
  }

  void add_weighted() {
    // With a fused depthwise convolution, the options describe the first one.
    const std::string result = d_.tensor("src_fused") != nullptr ? "src_fused" : "dst";
    add("dt", fmt::format("{}:{}:{}", type("src"), type("wei"), type(result)));
    Words encodings;
    for (const std::string& name : {std::string("src"), std::string("wei"), result}) {
      const TensorDesc& own = tensor(name);
      encodings.push_back(own.groups == 0 ? own.encoding : "");
      if (own.encoding.empty() && !is_given_by_strides(own))
        add(name == result ? "dtag" : name.substr(0, 1) + "tag", tag_of(own));
    }
    if (join(encodings, "") != "") {
      add("encoding", join(encodings, ":"));
      left_out_.emplace_back("sparsity");
    }
    if (tensor("src").groups > 0) add_groups(tensor("src"));
    if (const TensorDesc* bias = d_.tensor("bia")) {
      add("bia-dt", bias->type.text);
      if (contains(bias->flags, "_mask"))
        add("bia_mask", bias->flags.substr(bias->flags.find("_mask") + 5));
    }
  }

  /// The log has only the groups' number and their sum.
  void add_groups(const TensorDesc& source) {
    constexpr int64_t kMostGroups = 4096;
    left_out_.emplace_back("group-sizes");
    if (source.dims.size() != 2 || source.groups > kMostGroups) return;
    const int64_t all = source.dims[source.grouped_dimension == 0 ? 0 : 1];
    Words sizes;
    for (int64_t i = 0; i < source.groups; ++i)
      sizes.push_back(std::to_string(all / source.groups + (i < all % source.groups ? 1 : 0)));
    add("grouped",
        fmt::format("{}:{}:{}", source.grouped_dimension, source.groups, join(sizes, "+")));
  }

  void add_sources_and_result() {
    Words types, tags;
    for (const TensorDesc& own : d_.tensors) {
      if (own.name != "src" || (d_.kind == PrimitiveKind::Binary && types.size() == 2)) continue;
      if (types.empty() || d_.kind != PrimitiveKind::Concat) types.push_back(own.type.text);
      tags.push_back(tag_of(own));
    }
    add("sdt", types.empty() ? type("src") : join(types, ":"));
    add("ddt", type("dst"));
    if (!is_given_by_strides(tensor("src")))
      add("stag", tags.empty() ? tag("src") : join(tags, ":"));
    if (!is_given_by_strides(tensor("dst"))) add("dtag", tag("dst"));
    Words compensations;
    for (const std::string_view flag : split(tensor("dst").flags, ':')) {
      if (flag.starts_with("s8m"))
        compensations.push_back(fmt::format("s8s8_comp:{}", flag.substr(3)));
      if (flag.starts_with("zpm"))
        compensations.push_back(fmt::format("zp_comp:{}", flag.substr(3)));
    }
    if (!compensations.empty()) add("oflag", join(compensations, "+"));
  }

  void add_recurrent() {
    const std::string& input = type("src_layer");
    const bool is_int8 = input == "u8" || input == "s8";
    const std::string state = d_.tensor("src_iter") != nullptr ? type("src_iter") : input;
    add("cfg",
        is_int8
            ? state + input + state + type("dst_layer")
            : input + (d_.tensor("bias") != nullptr && type("bias") != input ? type("bias") : ""));
    const std::string prefix = d_.is_backward ? "diff_" : "";
    add("tag",
        join({tag(prefix + "src_layer"), tag(prefix + "wei_layer"), tag(prefix + "dst_layer")},
             ":"));
    add("trivial-strides", tensor("src_layer").strides.empty() ? "true" : "false");
    if (d_.tensor("wei_peephole") != nullptr) add("with-peephole", "true");
    if (d_.tensor("wei_proj") != nullptr) add("with-projection", "true");
    for (const char* name : {"src_iter", "dst_iter", "bias"}) {
      if (d_.tensor(name) == nullptr) left_out_.push_back(fmt::format("no-{}", name));
    }
  }

  bool is_given_by_strides(const TensorDesc& own) const {
    return d_.kind.is_any_of(PrimitiveKind::Matmul, PrimitiveKind::Reorder) &&
           !own.strides.empty() && !own.was_any && own.tag == lowercase(own.tag);
  }

  void add_strides() {
    Words strides;
    for (const char* name : {"src", "wei", "dst"}) {
      if (d_.is_reorder && strides.size() == 1 && name[0] == 'w') continue;
      strides.push_back(is_given_by_strides(tensor(name)) ? tensor(name).strides : "");
    }
    if (join(strides, "") != "") add("strides", join(strides, ":"));
    if (std::ranges::any_of(d_.tensors, [&](const TensorDesc& own) {
          return own.is_view && !is_given_by_strides(own);
        }))
      left_out_.emplace_back("strides");
  }

  std::string algorithm_word(std::string_view name) const {
    if (name == "convolution_winograd" || name == "deconvolution_winograd") return "wino";
    if (d_.kind == PrimitiveKind::Lrn) return contains(name, "across") ? "ACROSS" : "WITHIN";
    const bool has_prefix =
        d_.is_convolution() || d_.kind.is_any_of(PrimitiveKind::Binary, PrimitiveKind::Reduction,
                                                 PrimitiveKind::Resampling);
    return std::string(has_prefix ? after_first(name, '_') : name);
  }

  void add_auxiliary(const Setting& setting) {
    const auto& [name, value] = setting;
    if (name == "alg") return add(name, algorithm_word(value));
    if (name == "direction" || name == "activation") {
      if (value != "undef") add(name, after_first(value, '_'));
    } else if (name == "flags") {
      // 2.x has one flag for both scale and shift.
      std::string flags = value;
      if (contains(flags, "S")) flags.replace(flags.find('S'), 1, "CH");
      if (!flags.empty()) add(name, flags);
    } else if (contains(" alpha beta axis group p eps runtime_dims_masks ", ' ' + name + ' ')) {
      add(name, value);
    } else {
      left_out_.push_back(name);
    }
  }

  /// "wei:0:f32": benchdnn wants a value too, where there is only one.
  static std::optional<std::string> quantization(std::string_view list, const char* any_value) {
    Words entries;
    for (const std::string_view entry : split(list, '+')) {
      auto parts = split(entry, ':');
      if (parts.size() < 2 || parts.size() > 4 || !all_digits(parts[1]) ||
          contains(entry, "host") || contains(entry, "dynamic") ||
          (parts.size() > 2 && parse_data_type(parts[2]) == DataType::Unknown))
        return std::nullopt;
      if (parts[1] == "0") parts.insert(parts.begin() + 2, any_value);
      entries.push_back(join({parts.begin(), parts.end()}, ":"));
    }
    return join(entries, "+");
  }

  std::optional<std::string> post_ops() const {
    Words entries;
    for (const PostOp& post_op : d_.attributes.post_ops) {
      if (post_op.algorithm == "binary_select") return std::nullopt;
      Words parts = post_op.parameters;
      // Older versions write "dw_k3s1p1".
      parts.insert(parts.begin(), post_op.algorithm);
      if (parts[0].starts_with("dw_")) parts[0][2] = ':';
      // A tensor with one size above 1 has no tag in the log, unless it was left as any.
      if (post_op.kind == PostOp::Kind::Binary && parts.size() == 3) parts.emplace_back("abx");
      entries.push_back(join(parts, ":"));
    }
    return join(entries, "+");
  }

  void add_attribute(const Setting& setting) {
    const auto& [name, value] = setting;
    std::optional<std::string> spelled;
    if (name == "attr-post-ops") spelled = post_ops();
    if (name == "attr-scales") spelled = quantization(value, "0.5");
    if (name == "attr-zero-points") spelled = quantization(value, "1");
    if (name == "attr-deterministic") spelled = "true";
    if (contains(" attr-scratchpad attr-fpmath attr-acc-mode attr-rounding-mode ",
                 ' ' + name + ' '))
      spelled = value;
    spelled ? add(name, *spelled) : left_out_.push_back(name);
  }

  const Descriptor& d_;
  Words& left_out_;
  Words words_;
};

}  // namespace

std::string benchdnn_command(const Descriptor& descriptor, Words& left_out) {
  const TensorDesc* source = descriptor.source();
  if (!kDrivers.contains(descriptor.kind.value) || source == nullptr || source->type.text.empty())
    return {};
  return CommandWriter(descriptor, left_out).write();
}

}  // namespace opscope
