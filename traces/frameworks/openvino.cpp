// The node types of OpenVINO's CPU plugin.

#include <algorithm>
#include <map>

#include "traces/frameworks/frameworks.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

constexpr std::string_view kReorderNode = "Reorder";

std::optional<OpMeaning> openvino_op(std::string_view name) {
  using enum OpClass;
  static const std::map<std::string_view, OpClass> classes{{"Convolution", Convolution},
                                                           {"Deconvolution", Convolution},
                                                           {"FullyConnected", Product},
                                                           {"MatMul", Product},
                                                           {"ScaledDotProductAttention", Attention},
                                                           {"PagedAttention", Attention},
                                                           {"RNN", Recurrence},
                                                           {"MVN", Normalization},
                                                           {"RMSNorm", Normalization},
                                                           {"Pooling", Pooling},
                                                           {"SoftMax", Softmax},
                                                           {"Softmax", Softmax},
                                                           {"Interpolate", Resampling},
                                                           {"Transpose", Transposition},
                                                           {"Reshape", Utility},
                                                           {"ShapeOf", Utility},
                                                           {"Convert", Utility},
                                                           {kReorderNode, LayoutConversion}};
  const auto found = classes.find(name);
  return OpMeaning{found != classes.end() ? found->second : Unknown};
}

bool is_type_word(std::string_view word) {
  for (const char* start : {"f", "bf", "i", "u"}) {
    if (word.starts_with(start) && parse_integer(word.substr(std::string_view(start).size())))
      return true;
  }
  return false;
}

/// As in "acdb" or "aBcd16b": each of the first letters once, and then any blocks.
bool is_layout_word(std::string_view word) {
  std::string axes = lowercase(word.substr(0, word.find_first_of("0123456789")));
  std::ranges::sort(axes);
  return axes.size() > 1 && std::string_view("abcdefgh").starts_with(axes);
}

/// A reorder is named after the nodes on either side, and what it changes: "conv_acdb_abcd_pool",
/// "x_f32_abcd_bf16_acdb_conv" or "norm_f32_bf16_dense".
std::optional<LayoutChange> change_in_name(std::string_view node) {
  const auto words = split(node, '_');
  const auto change = [&](size_t first, size_t count, LayoutChange::Way way) {
    const auto side = [&](size_t at) {
      return count == 2 ? std::string(words[at])
                        : std::string(words[at + 1]) + ' ' + std::string(words[at]);
    };
    const auto offset = [&](size_t word) {
      return static_cast<size_t>(words[word].data() - node.data());
    };
    return LayoutChange{way, side(first), side(first + count / 2),
                        std::string(node.substr(0, offset(first) - 1)),
                        std::string(node.substr(offset(first + count)))};
  };
  const auto way_between = [](std::string_view from, std::string_view to) {
    using enum LayoutChange::Way;
    return std::ranges::is_sorted(from) ? Entry : std::ranges::is_sorted(to) ? Exit : Other;
  };
  for (size_t at = 1; at + 2 < words.size(); ++at) {
    if (at + 4 < words.size() && is_type_word(words[at]) && is_layout_word(words[at + 1]) &&
        is_type_word(words[at + 2]) && is_layout_word(words[at + 3]))
      return change(at, 4, way_between(words[at + 1], words[at + 3]));
    if (is_layout_word(words[at]) && is_layout_word(words[at + 1]))
      return change(at, 2, way_between(words[at], words[at + 1]));
    if (is_type_word(words[at]) && is_type_word(words[at + 1]))
      return change(at, 2, LayoutChange::Way::Retype);
  }
  return std::nullopt;
}

/// The plugin marks a node that it put in itself only as a "Node".
EventKind read_openvino_node(Label& op) {
  op.name.resize(std::min(op.name.size(), op.name.find("::execute")));
  if (const auto change = op.name == "Node" ? change_in_name(op.layer) : std::nullopt)
    op.name = change->way == LayoutChange::Way::Retype ? "Convert" : kReorderNode;
  return op.name == "If" || op.name == "TensorIterator" ? EventKind::Range : EventKind::Op;
}

}  // namespace

const FrameworkTraits kOpenvinoTraits{
    .meaning_of = openvino_op,
    .layout_change_of =
        [](const Label& op) { return change_in_name(op.layer).value_or(LayoutChange()); },
    .read_recorded_op = read_openvino_node,
    .why_no_ops =
        "OpenVINO's nodes are missing. They come through ITT, which this build lacks, or which "
        "INTEL_LIBITTNOTIFY64 gives to another profiler; the wheel of 2026.5 has it. For the "
        "mean time of each node, run `benchmark_app -m MODEL -pc > counters.txt` and then `opscope "
        "report counters.txt`",
    .creates_on_every_call = true,
    .pins_callers = true};

}  // namespace opscope
