#pragma once

// What a trace can be narrowed to, other than steps and times.

#include "profiler/analysis/common/group_keys.hpp"
#include "profiler/analysis/common/selection.hpp"

namespace opscope {

struct Facet {
  GroupKey key;
  std::vector<std::string> values;  ///< the costliest first, up to a limit
};

/// Those of phase, rank, host, inputs and source that have more than one value.
std::vector<Facet> facets_of(const Profile& profile);
std::shared_ptr<const EventSet> events_with(const Profile& profile, GroupKey key,
                                            const std::string& value);

}  // namespace opscope
