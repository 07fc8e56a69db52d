#pragma once

// A step's layers in order, each with its layout and its conversions.

#include <array>

#include "profiler/analysis/layouts/layout_flow.hpp"

namespace opscope {

/// A stretch of the step that lies in one layer. Without layers, it is one kernel, or the ops
/// between two.
struct MappedLayer {
  std::string layer;  ///< empty if the trace has none
  FlowLink main;      ///< its costliest op; without a name if it only converts
  double ms = 0;      ///< without its conversions
  size_t ops = 0;
  std::vector<FlowLink> conversions;
};

std::vector<MappedLayer> map_layers(const LayoutFlow& flow);

/// The layer before and the layer after that stand at one place. Either can be null.
using LayerPair = std::array<const MappedLayer*, 2>;
/// By name where both sides have layers, and else by the sizes of the results.
std::vector<LayerPair> align_layers(const std::vector<MappedLayer>& before,
                                    const std::vector<MappedLayer>& after);

}  // namespace opscope
