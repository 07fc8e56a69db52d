#include "profiler/present/cache.hpp"

#include <fmt/core.h>

#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

Table capacities_table(const CacheReport& report) {
  Table table{{{"capacity", "Capacity", Unit::Count},
               {"misses", "Misses", Unit::Count},
               {"create_ms", "Creation (ms)", Unit::Milliseconds},
               {"memory_mb", report.mb_per_entry ? "Memory (MB)" : "", Unit::Number}}};
  for (const auto& [capacity, prediction] : report.at_capacities)
    table.rows.push_back(
        {capacity, prediction.misses, prediction.create_ms, or_unknown(prediction.memory_mb)});
  return table;
}

}  // namespace

Table misses_table(const Profile& profile, const std::vector<CacheReport::Miss>& misses) {
  const Trace& trace = profile.trace;
  Table table{{{"shape", "Shape"},
               {"primitive", "Primitive"},
               {"reason", "Reason"},
               {"varies", "Varies"},
               {"step", "Step", Unit::Count},
               {"create_ms", "Time (ms)", Unit::Milliseconds},
               {"op", "Op", Unit::Text, 1}}};
  for (const auto& [event, reason, varying_sizes] : misses) {
    const Step* step = profile.steps.of(event);
    const uint32_t op = profile.nesting.op(event);
    std::vector<std::string> varies;
    for (const Axis& axis : varying_sizes) varies.push_back(to_string(axis));
    table.rows.push_back({trace.descriptor(event).shape, trace.descriptor(event).kind.text,
                          std::string(to_string(reason)), text_or_unknown(join(varies, ", ")),
                          step != nullptr ? Value(int64_t{step->index}) : Value(),
                          trace.events.duration_ms[event],
                          op != kNone ? Value(trace.label(op).name) : Value()});
  }
  return table;
}

Remarks cache_remarks(const Profile& profile, const CacheReport& report) {
  std::string capacity = counted(report.distinct, "distinct primitive");
  if (report.mb_per_entry)
    capacity += fmt::format(" of at least {:.0f} KB each", *report.mb_per_entry * 1024);
  if (report.sufficient_capacity > 0 || report.unexplained_misses == 0)
    capacity += fmt::format("; a capacity of {} loses nothing", report.sufficient_capacity);
  if (report.unexplained_misses > 0) {
    capacity += fmt::format(
        ". No capacity helps with {}: the cache was emptied, or its key holds more than the log "
        "shows, such as the thread count or an epsilon",
        counted(report.unexplained_misses, "repeated miss", "repeated misses"));
  }
  return {{"Cache", describe_cache(profile.trace, report.costs) + ", taking " +
                        format_duration(report.costs.create_ms.value())},
          {"Misses", fmt::format("{}, {}, {}", counted(report.first_uses, "first use"),
                                 counted(report.new_shapes, "new shape"),
                                 counted(report.evictions, "eviction"))},
          {"Capacity", capacity}};
}

Result cache_result(const Profile& profile, const CacheReport& report) {
  Result result = start_result(profile);
  result.totals = {{"create_calls", report.costs.create_calls},
                   {"cache_hits", report.costs.hits},
                   {"cache_misses", report.costs.misses},
                   {"distinct", report.distinct},
                   {"create_ms", report.costs.create_ms.value()},
                   {"first_uses", report.first_uses},
                   {"new_shapes", report.new_shapes},
                   {"evictions", report.evictions},
                   {"sufficient_capacity", report.sufficient_capacity},
                   {"mb_per_entry", or_unknown(report.mb_per_entry)}};
  result.table = report.misses ? misses_table(profile, *report.misses) : capacities_table(report);
  if (report.misses)
    result.sections.push_back(
        {"capacities", "Predicted at other capacities", capacities_table(report)});
  append(result.summary, cache_remarks(profile, report));
  result.summary.emplace_back(
      "Table",
      report.misses
          ? "each miss, in order"
          : fmt::format(
                "predicted for other values of ONEDNN_PRIMITIVE_CACHE_CAPACITY (default {})",
                kDefaultCapacity));
  return result;
}

}  // namespace opscope::present
