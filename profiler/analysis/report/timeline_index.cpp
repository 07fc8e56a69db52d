#include "profiler/analysis/report/timeline_index.hpp"

#include <algorithm>

namespace opscope {

size_t TimelineIndex::Track::first_from(int64_t ns, size_t from) const {
  // The answer is usually near, so the search widens from there.
  size_t reach = 1;
  for (; from + reach < start_ns.size() && start_ns[from + reach] < ns; reach *= 2) from += reach;
  const auto first = start_ns.begin() + static_cast<ptrdiff_t>(std::min(from, start_ns.size()));
  const auto end =
      start_ns.begin() + static_cast<ptrdiff_t>(std::min(from + reach, start_ns.size()));
  return static_cast<size_t>(std::lower_bound(first, end, ns) - start_ns.begin());
}

std::vector<size_t> TimelineIndex::tracks_between(const Events& events, int64_t from_ns,
                                                  int64_t to_ns) const {
  std::vector<size_t> found;
  bool is_active = false;
  for (size_t i = 0; i < tracks_.size(); ++i) {
    if (const Track& track = tracks_[i]; track.depth == 0) {
      const size_t later = track.first_from(to_ns + 1);
      is_active = later > 0 && events.end_ns(track.events[later - 1]) >= from_ns;
    }
    if (is_active) found.push_back(i);
  }
  return found;
}

TimelineIndex::TimelineIndex(const Profile& profile) {
  const Events& events = profile.trace.events;
  std::vector<std::vector<Track>> by_thread(profile.trace.threads.size());
  std::vector<uint16_t> inner_depth(events.size(), 0);
  for (uint32_t event = 0; event < events.size(); ++event) {
    const uint32_t parent = profile.nesting.parent(event);
    const uint16_t depth = inner_depth[event] = parent == kNone ? 0 : inner_depth[parent];
    end_ns_ = std::max(end_ns_, events.end_ns(event));
    // Steps are drawn as marks above all threads.
    if (events.kind[event] >= EventKind::Step) continue;
    ++inner_depth[event];
    auto& tracks = by_thread[events.thread[event]];
    if (depth == tracks.size()) tracks.push_back({events.thread[event], depth});
    tracks[depth].events.push_back(event);
    tracks[depth].start_ns.push_back(events.start_ns[event]);
  }
  for (auto& tracks : by_thread) std::ranges::move(tracks, std::back_inserter(tracks_));
}

}  // namespace opscope
