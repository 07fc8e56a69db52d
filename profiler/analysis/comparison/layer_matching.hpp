#pragma once

#include <array>

#include "layouts/conversions.hpp"
#include "profiler/analysis/common/group_keys.hpp"

namespace opscope::comparison {

/// Whether the two name their layers, and mostly alike.
bool share_layer_names(const Profile& before, const Profile& after);

/// Matches the layers of two runs by kind, sizes and order, for runs whose layers have no names or
/// different ones. Layers that were fused, added or removed stay unmatched.
class LayerMatching {
 public:
  LayerMatching(const Profile& before, const Profile& after, size_t depth);

  /// For any run of that side. A reorder outside an op goes with the primitive that it serves.
  EventNames names_for(size_t side, const Profile& run, const Conversions& conversions) const;

 private:
  /// A signature, and which of its occurrences within the step.
  using Place = std::pair<uint64_t, uint32_t>;
  std::vector<std::string> names_;
  std::array<std::map<Place, uint32_t>, 2> name_of_place_;
};

}  // namespace opscope::comparison
