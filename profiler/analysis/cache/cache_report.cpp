#include "profiler/analysis/cache/cache_report.hpp"

#include <set>

#include "traces/support/error.hpp"

namespace opscope {
namespace {

std::vector<int64_t> usual_capacities(const Trace& trace, const CacheModel& model) {
  std::set<int64_t> spread{0,
                           16,
                           64,
                           256,
                           kDefaultCapacity,
                           model.sufficient_capacity(),
                           configured_capacity(trace).value_or(0)};
  for (int64_t capacity = 2 * kDefaultCapacity; capacity < model.sufficient_capacity();
       capacity *= 2)
    spread.insert(capacity);
  return {spread.begin(), spread.end()};
}

}  // namespace

CacheReport cache_report(const Profile& profile, const CacheModel& model,
                         const CacheOptions& options) {
  const Trace& trace = profile.trace;
  CacheReport report{.costs = overview(profile, options.selection).primitives,
                     .distinct = model.distinct(),
                     .sufficient_capacity = model.sufficient_capacity(),
                     .unexplained_misses = model.unexplained_misses(),
                     .mb_per_entry = model.mb_per_entry()};
  if (!report.costs.knows_cache(trace))
    throw Error("the cache's behaviour is {}",
                trace.has_creations ? "unknown: this oneDNN does not report hits" : kNoCreateLines);
  if (options.lists_misses) report.misses.emplace();
  for (const auto& [event, needed_capacity, reason] : model.accesses()) {
    if (reason == MissReason::None || !options.selection.holds(profile, event)) continue;
    ++(reason == MissReason::FirstUse   ? report.first_uses
       : reason == MissReason::NewShape ? report.new_shapes
                                        : report.evictions);
    if (!report.misses) continue;
    report.misses->push_back({event, reason});
    if (reason == MissReason::NewShape)
      report.misses->back().varying_sizes = model.varying_sizes(trace.events.subject[event]);
  }
  for (const int64_t capacity :
       options.capacities.empty() ? usual_capacities(trace, model) : options.capacities)
    report.at_capacities.emplace_back(capacity, model.predict(capacity));
  return report;
}

}  // namespace opscope
