#include "profiler/analysis/report/series.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "profiler/analysis/common/grouping.hpp"
#include "profiler/analysis/report/plain_words.hpp"
#include "traces/support/text.hpp"

namespace opscope {

Table cache_history(const Profile& profile, const Selection& selection, size_t points) {
  const Events& events = profile.trace.events;
  std::vector<uint32_t> creations;
  for (uint32_t event = 0; event < events.size(); ++event) {
    if (events.kind[event] == EventKind::Creation && selection.holds(profile, event))
      creations.push_back(event);
  }
  Table table{{{"start_ms", "Time", Unit::Milliseconds},
               {"hits", "Hits", Unit::Count},
               {"misses", "Misses", Unit::Count}}};
  int64_t hits = 0;
  int64_t misses = 0;
  const size_t stride = creations.size() / points + 1;
  for (size_t i = 0; i < creations.size(); ++i) {
    ++(is_hit(events.cache[creations[i]]) ? hits : misses);
    if (i % stride == 0 || i + 1 == creations.size())
      table.rows.push_back({to_ms(events.start_ns[creations[i]]), hits, misses});
  }
  return table;
}

RowDetails row_details(const Profile& profile, const std::vector<GroupKey>& keys,
                       const std::vector<std::string>& names, const Selection& selection) {
  constexpr size_t kDescribed = 3;
  RowDetails details;
  if (profile.trace.is_summary()) return details;
  for (Group& group : group_events(profile, keys, selection, {.lists_descriptors = true})) {
    if (group.names != names) continue;
    details.call_ms = std::move(group.costs.call_ms);
    std::vector<std::pair<uint32_t, double>> ranked(group.ms_by_descriptor.begin(),
                                                    group.ms_by_descriptor.end());
    std::ranges::stable_sort(ranked, std::greater(), &std::pair<uint32_t, double>::second);
    for (size_t i = 0; i < std::min(ranked.size(), kDescribed); ++i) {
      details.descriptions.push_back(
          fmt::format("{}: {}", format_duration(ranked[i].second),
                      in_plain_words(profile.trace.descriptors[ranked[i].first])));
    }
    if (ranked.size() > kDescribed)
      details.descriptions.push_back("and " +
                                     counted(ranked.size() - kDescribed, "other primitive"));
  }
  return details;
}

Table histogram(const std::vector<std::vector<double>>& samples, size_t bins) {
  constexpr double kShortestMs = 1e-4;
  Table table{{{"from_ms", "From", Unit::Milliseconds}, {"to_ms", "To", Unit::Milliseconds}}};
  double low = INFINITY;
  double high = 0;
  for (const auto& sample : samples) {
    table.columns.push_back(
        {fmt::format("share_{}", table.columns.size() - 2), "Share", Unit::Ratio});
    for (const double ms : sample) {
      low = std::min(low, std::max(ms, kShortestMs));
      high = std::max({high, ms, kShortestMs});
    }
  }
  if (high == 0) return table;
  low /= 1.05;
  const double width = std::log(1.05 * high / low) / static_cast<double>(bins);
  for (size_t bin = 0; bin < bins; ++bin) {
    const double from_ms = low * std::exp(width * static_cast<double>(bin));
    table.rows.push_back({from_ms, from_ms * std::exp(width)});
    table.rows.back().resize(table.columns.size(), 0.0);
  }
  for (size_t i = 0; i < samples.size(); ++i) {
    for (const double ms : samples[i]) {
      const auto bin = static_cast<size_t>(std::log(std::max(ms, kShortestMs) / low) / width);
      std::get<double>(table.rows[std::min(bin, bins - 1)][2 + i]) +=
          1.0 / static_cast<double>(samples[i].size());
    }
  }
  return table;
}

}  // namespace opscope
