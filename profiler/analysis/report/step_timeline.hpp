#pragma once

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

/// The steady step of the first lane whose length is the median. Null if there is none.
const Step* median_step(const Profile& profile);

/// A part of the run that is worth a look.
struct Excerpt {
  enum class Kind : uint8_t { WholeRun, Step, Request, Prefill, Decode };
  enum class Pick : uint8_t { Typical, Slowest, First };
  Kind kind = Kind::WholeRun;
  Pick pick = Pick::Typical;
  int64_t start_ns = 0, end_ns = 0;
  const Step* step = nullptr;  ///< if it is one
  uint32_t thread = kNone;     ///< of a generation's calls
};
/// The typical and the slowest steady step, and the first step. For a program that generates text,
/// the typical and the slowest request and call of each phase. Without either, the whole run.
std::vector<Excerpt> notable_excerpts(const Profile& profile);

struct StepTimeline {
  struct Track {
    uint32_t thread = 0, depth = 0;
    std::vector<uint32_t> events;
  };
  std::vector<Track> tracks;
  size_t left_out = 0;  ///< the shortest events, past the limit
};
StepTimeline step_timeline(const Profile& profile, const Excerpt& excerpt, size_t most_events);

/// Events whose name, layer, shape or kernel holds the text, in any case, but none inside another.
std::vector<uint32_t> events_matching(const Profile& profile, std::string_view text);

}  // namespace opscope
