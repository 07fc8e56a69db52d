#pragma once

// A block is all the layers whose paths start alike: "layer4" at depth 1, "layer4.0" at depth 2.

#include <functional>
#include "profiler/analysis/common/group_keys.hpp"

namespace opscope {

/// A path's parts lie between slashes, as in ONNX, or else between dots. Depth 0 is the whole path.
std::string block_of(std::string_view layer, size_t depth);

/// The smallest block around a layer; empty if there is none.
std::string parent_of(std::string_view layer);

/// Each event's layer, under the name that `rename` gives it.
EventNames renamed_layers(const Profile& profile,
                          const std::function<std::string(const std::string&)>& rename);

/// Nothing for depth 0.
std::optional<EventNames> blocks_at(const Profile& profile, size_t depth);

}  // namespace opscope
