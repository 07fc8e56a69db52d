#include "profiler/analysis/cache/cache_report.hpp"

#include <algorithm>
#include <set>

#include "profiler/analysis/common/costs.hpp"
#include "profiler/analysis/report/report_summary.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

Table capacities_table(const Trace& trace, const CacheModel& model,
                       std::vector<int64_t> capacities) {
  if (capacities.empty()) {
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
    capacities.assign(spread.begin(), spread.end());
  }
  Table table{{{"capacity", "Capacity", Unit::Count},
               {"misses", "Misses", Unit::Count},
               {"create_ms", "Creation (ms)", Unit::Milliseconds}}};
  for (const int64_t capacity : capacities) {
    const auto [misses, create_ms] = model.predict(capacity);
    table.rows.push_back({capacity, misses, create_ms});
  }
  return table;
}

Table misses_table(const Profile& profile, const CacheModel& model, const Selection& selection) {
  const Trace& trace = profile.trace;
  Table table{{{"shape", "Shape"},
               {"primitive", "Primitive"},
               {"reason", "Reason"},
               {"varies", "Varies"},
               {"step", "Step", Unit::Count},
               {"create_ms", "Time (ms)", Unit::Milliseconds},
               {"op", "Op", Unit::Text, 1}}};
  for (const CacheAccess& access : model.accesses()) {
    if (access.reason == MissReason::None || !selection.holds(profile, access.event)) continue;
    const Step* step = profile.steps.of(access.event);
    const uint32_t op = profile.nesting.op(access.event);
    table.rows.push_back(
        {trace.descriptor(access.event).shape, trace.descriptor(access.event).kind.text,
         std::string(to_string(access.reason)),
         known_if(access.reason == MissReason::NewShape,
                  join(model.varying_sizes(trace.events.subject[access.event]), ", ")),
         step != nullptr ? Value(int64_t{step->index}) : Value(),
         trace.events.duration_ms[access.event],
         op != kNone ? Value(trace.label(op).name) : Value()});
  }
  return table;
}

}  // namespace

Result cache_report(const Profile& profile, const CacheModel& model, const CacheOptions& options) {
  const Trace& trace = profile.trace;
  const PrimitiveCosts costs = overview(profile, options.selection).primitives;
  if (!costs.knows_cache(trace))
    throw Error("the cache's behaviour is {}", trace.has_creations
                                                   ? "unknown: this oneDNN does not report hits"
                                                   : describe_cache(trace, costs));
  const auto count = [&](MissReason reason) {
    return std::ranges::count_if(model.accesses(), [&](const CacheAccess& access) {
      return access.reason == reason && options.selection.holds(profile, access.event);
    });
  };
  Result result = profile.start_result();
  result.totals = {{"create_calls", costs.create_calls},
                   {"cache_hits", costs.hits},
                   {"cache_misses", costs.misses},
                   {"distinct", model.distinct()},
                   {"create_ms", costs.create_ms.value()},
                   {"first_uses", count(MissReason::FirstUse)},
                   {"new_shapes", count(MissReason::NewShape)},
                   {"evictions", count(MissReason::Eviction)},
                   {"sufficient_capacity", model.sufficient_capacity()}};
  result.table = capacities_table(trace, model, options.capacities);
  if (options.lists_misses) {
    result.sections.push_back(
        {"capacities", "Predicted at other capacities", std::move(result.table)});
    result.table = misses_table(profile, model, options.selection);
  }
  result.summary.emplace_back("Cache", describe_cache(trace, costs) + ", taking " +
                                           format_duration(costs.create_ms.value()));
  result.summary.emplace_back(
      "Misses", fmt::format("{}, {}, {}", counted(count(MissReason::FirstUse), "first use"),
                            counted(count(MissReason::NewShape), "new shape"),
                            counted(count(MissReason::Eviction), "eviction")));
  std::string capacity =
      fmt::format("{}; a capacity of {} loses nothing",
                  counted(model.distinct(), "distinct primitive"), model.sufficient_capacity());
  if (model.unexplained_misses() > 0) {
    capacity += fmt::format(
        ". No capacity helps with {}: the cache was emptied, or its key holds more than the log "
        "shows, such as the thread count or an epsilon",
        counted(model.unexplained_misses(), "eviction"));
  }
  result.summary.emplace_back("Capacity", capacity);
  result.summary.emplace_back(
      "Table",
      options.lists_misses
          ? "each miss, in order"
          : fmt::format(
                "predicted for other values of ONEDNN_PRIMITIVE_CACHE_CAPACITY (default {})",
                kDefaultCapacity));
  return result;
}

}  // namespace opscope
