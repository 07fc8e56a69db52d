#include "profiler/analysis/layouts/layer_map.hpp"

#include <algorithm>

#include "profiler/analysis/comparison/subsequence.hpp"

namespace opscope {
namespace {

bool is_kernel(const FlowLink& op) {
  return !op.name.empty() && op.evidence == FlowLink::Evidence::Kernel;
}

bool starts_another(const MappedLayer& last, const FlowLink& link) {
  if (link.layer != last.layer) return true;
  if (!link.layer.empty() || last.main.name.empty()) return false;
  // A kernel keeps the conversion of its result.
  if (link.conversion) return link.conversion->producer != last.main.event;
  return is_kernel(link) || is_kernel(last.main) || link.family != last.main.family;
}

bool has_layers(const std::vector<MappedLayer>& side) {
  return !std::ranges::all_of(side, &std::string::empty, &MappedLayer::layer);
}

}  // namespace

std::vector<MappedLayer> map_layers(const LayoutFlow& flow) {
  std::vector<MappedLayer> layers;
  for (const FlowLink& link : flow.links) {
    if (layers.empty() || starts_another(layers.back(), link)) layers.push_back({link.layer});
    MappedLayer& own = layers.back();
    if (link.conversion) {
      own.conversions.push_back(link);
      continue;
    }
    own.ms += link.ms;
    ++own.ops;
    if (std::pair(is_kernel(link), link.ms) >= std::pair(is_kernel(own.main), own.main.ms))
      own.main = link;
  }
  return layers;
}

std::vector<LayerPair> align_layers(const std::vector<MappedLayer>& before,
                                    const std::vector<MappedLayer>& after) {
  const bool is_by_name = has_layers(before) && has_layers(after);
  const auto keys_of = [&](const std::vector<MappedLayer>& side) {
    std::vector<uint64_t> keys;
    keys.reserve(side.size());
    for (const MappedLayer& one : side)
      keys.push_back(std::hash<std::string>()(is_by_name            ? one.layer
                                              : is_kernel(one.main) ? one.main.shape
                                                                    : one.main.name));
    return keys;
  };
  const std::vector<uint32_t> partners =
      comparison::partners_in_order(keys_of(before), keys_of(after));
  std::vector<LayerPair> pairs;
  size_t next = 0;
  for (size_t i = 0; i < after.size(); ++i) {
    while (partners[i] != kNone && next < partners[i]) pairs.push_back({&before[next++], nullptr});
    pairs.push_back({partners[i] != kNone ? &before[next++] : nullptr, &after[i]});
  }
  while (next < before.size()) pairs.push_back({&before[next++], nullptr});
  return pairs;
}

}  // namespace opscope
