#pragma once

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

/// The steady step of the first lane whose length is the median. Null if there is none.
const Step* median_step(const Profile& profile);

/// The events of the median step, or of the whole trace if it has none.
struct StepTimeline {
  struct Track {
    uint32_t thread = 0, depth = 0;
    std::vector<uint32_t> events;
  };
  const Step* step = nullptr;
  int64_t start_ns = 0, end_ns = 0;
  std::vector<Track> tracks;
  size_t left_out = 0;  ///< the shortest events, past the limit
};
StepTimeline step_timeline(const Profile& profile, size_t most_events);

/// Events whose name, layer, shape or kernel holds the text, in any case, but none inside another.
std::vector<uint32_t> events_matching(const Profile& profile, std::string_view text);

}  // namespace opscope
