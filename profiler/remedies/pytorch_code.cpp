#include "profiler/remedies/pytorch_code.hpp"

#include <fmt/core.h>

#include "traces/support/text.hpp"

namespace opscope::remedies::pytorch {
namespace {

constexpr const char* kPrivate =
    "These operators are private to PyTorch, and are for f32 inference.";
constexpr const char* kViewsBreak = "Where .view() then fails, write .reshape().";

int spatial_rank(const Situation& situation) {
  const LayerKind layer = situation.change.layer;
  return layer == LayerKind::Convolution1d ? 1 : layer == LayerKind::Convolution3d ? 3 : 2;
}

const char* layout_name(int rank) {
  return rank == 3 ? "torch.channels_last_3d" : "torch.channels_last";
}

}  // namespace

Instructions channels_last(const Situation& situation) {
  const int rank = std::max(spatial_rank(situation), 2);
  const char* kind = situation.change.layer == LayerKind::Deconvolution ? "ConvTranspose" : "Conv";
  return {"make the convolutions' weights channels-last, and their results follow.",
          {"for m in model.modules():",
           fmt::format("    if isinstance(m, torch.nn.{}{}d):", kind, rank),
           fmt::format("        m.to(memory_format={})", layout_name(rank))},
          kViewsBreak};
}

Instructions pack_convolutions(const Situation& situation) {
  const int rank = spatial_rank(situation);
  // The operators start at two dimensions.
  const std::string lift = rank == 1 ? ".unsqueeze(2)" : "";
  return {
      "pack each convolution's weights once, and keep its input channels-last.",
      {"def pack_convolution(m, ops=torch.ops.mkldnn):",
       rank == 1
           ? "    sizes, w = ((0, *m.padding), (1, *m.stride), (1, *m.dilation), m.groups), []"
           : "    sizes, w = (m.padding, m.stride, m.dilation, m.groups), []",
       "    def forward(x):",
       fmt::format("        x = x{}.contiguous(memory_format={})", lift, layout_name(rank)),
       "        if not w:",
       fmt::format("            w.append(ops._reorder_convolution_weight(m.weight.data{}, *sizes, "
                   "x.shape))",
                   lift),
       fmt::format(
           "        return ops._convolution_pointwise(x, w[0], m.bias, *sizes, 'none', [], ''){}",
           rank == 1 ? ".squeeze(2)" : ""),
       "    m.forward = forward", "for m in model.modules():",
       fmt::format("    if type(m) is torch.nn.Conv{}d and m.padding_mode == 'zeros' and "
                   "type(m.padding) is tuple:",
                   rank),
       "        pack_convolution(m)"},
      fmt::format("{} {}", kPrivate, kViewsBreak)};
}

Instructions pack_linear_layers(const Situation& /*situation*/) {
  return {
      "pack each linear layer's weights once, and call oneDNN.",
      {"def pack_linear(m, ops=torch.ops.mkldnn):", "    w = []",
       "    def forward(x):", "        if not w:",
       "            w.append(ops._reorder_linear_weight(m.weight.data, x.numel() // x.shape[-1]))",
       "        return ops._linear_pointwise(x, w[0], m.bias, 'none', [], '')",
       "    m.forward = forward",
       "for m in model.modules():", "    if type(m) is torch.nn.Linear:", "        pack_linear(m)"},
      fmt::format("{} The packed copies take memory.", kPrivate)};
}

Instructions fold_batch_norm(const Situation& situation) {
  return {
      "fold each batch normalization into the convolution before it.",
      {"for parent in list(model.modules()):", "    parts = list(parent.named_children())",
       "    for (first, conv), (second, norm) in zip(parts, parts[1:]):",
       fmt::format(
           "        if type(conv) is torch.nn.Conv{0}d and type(norm) is torch.nn.BatchNorm{0}d:",
           spatial_rank(situation)),
       "            setattr(parent, first, torch.nn.utils.fuse_conv_bn_eval(conv, norm))",
       "            setattr(parent, second, torch.nn.Identity())"},
      "This code takes layers to run in the order that they are declared, so compare the outputs."};
}

Instructions pad_inputs(const Situation& situation) {
  constexpr const char* kChangesOutputs =
      "Cut the padding off the result. A model that mixes positions gives other outputs, unless it "
      "masks them.";
  const auto [batch, depth, height, width] = situation.change.varying;
  std::vector<std::string> code, sides;
  // PyTorch counts from the last dimension.
  const bool from_last[]{width, height, depth};
  for (int axis = 0; axis < (depth ? 3 : height ? 2 : width ? 1 : 0); ++axis)
    sides.push_back(from_last[axis] ? fmt::format("0, -x.shape[-{}] % 32", axis + 1) : "0, 0");
  if (batch) code.emplace_back("x = torch.cat([x, x.new_zeros(-len(x) % 8, *x.shape[1:])])");
  if (!sides.empty())
    code.push_back(fmt::format("x = torch.nn.functional.pad(x, ({}))", join(sides, ", ")));
  if (code.empty()) {
    return {
        "pad the dimension that varies to a few sizes, as a tokenizer's pad_to_multiple_of does "
        "for text, or run each size once at start-up."};
  }
  return {"pad the inputs to a few sizes.", code, kChangesOutputs};
}

}  // namespace opscope::remedies::pytorch
