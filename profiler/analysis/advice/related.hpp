#pragma once

#include "profiler/analysis/advice/advise.hpp"

namespace opscope {

/// Where to go on from some events.
struct Related {
  Ranked layers;                 ///< that they ran in
  std::vector<size_t> findings;  ///< that would save time in them, as places in the advice
};

/// `events` are in order.
Related related_to(const Profile& profile, const Advice& advice,
                   const std::vector<uint32_t>& events);

}  // namespace opscope
