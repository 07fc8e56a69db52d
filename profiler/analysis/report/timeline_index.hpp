#pragma once

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

/// Events by thread and depth, so that finding those in view takes time by pixels and not by
/// events.
class TimelineIndex {
 public:
  /// The events of one thread at one depth, which follow one another.
  struct Track {
    uint32_t thread = 0, depth = 0;
    std::vector<uint32_t> events;
    std::vector<int64_t> start_ns;

    /// The first position from `from` on whose event starts at or after this time.
    size_t first_from(int64_t ns, size_t from = 0) const;
  };

  explicit TimelineIndex(const Profile& profile);

  const std::vector<Track>& tracks() const { return tracks_; }
  /// The positions of the tracks of each thread that has an event between these times.
  std::vector<size_t> tracks_between(const Events& events, int64_t from_ns, int64_t to_ns) const;
  int64_t end_ns() const { return end_ns_; }

 private:
  std::vector<Track> tracks_;
  int64_t end_ns_ = 1;
};

}  // namespace opscope
