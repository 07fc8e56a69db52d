#include "profiler/analysis/report/series.hpp"

#include <algorithm>
#include <cmath>

#include "profiler/analysis/common/blocks.hpp"
#include "profiler/analysis/common/grouping.hpp"

namespace opscope {

CacheHistory cache_history(const Profile& profile, const Selection& selection, size_t points) {
  const Events& events = profile.trace.events;
  std::vector<uint32_t> creations;
  for (uint32_t event = 0; event < events.size(); ++event) {
    if (events.kind[event] == EventKind::Creation && selection.holds(profile, event))
      creations.push_back(event);
  }
  CacheHistory history;
  double hits = 0;
  double misses = 0;
  const size_t stride = creations.size() / points + 1;
  for (size_t i = 0; i < creations.size(); ++i) {
    ++(is_hit(events.cache[creations[i]]) ? hits : misses);
    if (i % stride != 0 && i + 1 < creations.size()) continue;
    history.start_ms.push_back(to_ms(events.start_ns[creations[i]]));
    history.hits.push_back(hits);
    history.misses.push_back(misses);
  }
  return history;
}

RowDetails row_details(const Profile& profile, const std::vector<GroupKey>& keys,
                       const std::vector<std::string>& names, const Selection& selection,
                       size_t depth) {
  RowDetails details;
  if (profile.trace.is_summary()) return details;
  const auto blocks = blocks_at(profile, depth);
  for (Group& group : group_events(profile, keys, selection,
                                   {.lists_descriptors = true,
                                    .layers = blocks ? &*blocks : nullptr,
                                    .lists_calls = true})) {
    if (group.names != names) continue;
    details.call_ms = std::move(group.costs.call_ms);
    details.calls = std::move(group.calls);
    details.primitives.assign(group.ms_by_descriptor.begin(), group.ms_by_descriptor.end());
    std::ranges::stable_sort(details.primitives, std::greater(),
                             &std::pair<uint32_t, double>::second);
  }
  return details;
}

Histogram histogram(const std::vector<std::vector<double>>& samples, size_t bins) {
  constexpr double kShortestMs = 1e-4;
  double low = INFINITY;
  double high = 0;
  for (const auto& sample : samples) {
    for (const double ms : sample) {
      low = std::min(low, std::max(ms, kShortestMs));
      high = std::max({high, ms, kShortestMs});
    }
  }
  Histogram result;
  if (high == 0) return result;
  low /= 1.05;
  const double width = std::log(1.05 * high / low) / static_cast<double>(bins);
  for (size_t edge = 0; edge <= bins; ++edge)
    result.edges_ms.push_back(low * std::exp(width * static_cast<double>(edge)));
  for (const auto& sample : samples) {
    std::vector<double>& shares = result.shares.emplace_back(bins, 0.0);
    for (const double ms : sample) {
      const auto bin = static_cast<size_t>(std::log(std::max(ms, kShortestMs) / low) / width);
      shares[std::min(bin, bins - 1)] += 1.0 / static_cast<double>(sample.size());
    }
  }
  return result;
}

}  // namespace opscope
