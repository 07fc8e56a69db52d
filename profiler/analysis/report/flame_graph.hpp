#pragma once

#include "profiler/analysis/common/selection.hpp"

namespace opscope {

/// Layers, the ops in them, and the primitives in those; beside them, the stacks that were sampled
/// outside ops. Frame 0 is the whole, and parents come before their children.
struct FlameGraph {
  enum class Kind : uint8_t { Layer, Op, Compute, Reorder, Creation, Python, Native };
  struct Frame {
    std::string name;
    Kind kind = Kind::Layer;
    uint32_t parent = kNone;
    double ms = 0, before_ms = 0;
    std::string layer;               ///< for a layer, its path from the top
    std::vector<uint32_t> children;  ///< in the order that they first ran
  };

  std::vector<Frame> frames{Frame{"all"}};
  bool is_per_step = false;  ///< else times are totals
};

/// Per step, if only steady steps are selected.
FlameGraph flame_graph(const Profile& profile, const Selection& selection);
/// Two sides in one graph. Times are means over each side's runs, and per steady step if asked.
FlameGraph flame_graph(const std::vector<const Profile*>& before,
                       const std::vector<const Profile*>& after, bool is_per_step);

}  // namespace opscope
