#include "profiler/analysis/report/report_summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "profiler/analysis/common/background_pass.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

struct Split {
  std::vector<std::pair<const char*, double>> parts;
  double all_ms = 0;
};

Split split_of(const Trace& trace, const Overview& spent) {
  const PrimitiveCosts& costs = spent.primitives;
  std::vector<std::pair<const char*, double>> parts{
      {"compute", costs.exec_ms.value() - costs.reorder_ms.value()},
      {"reorders", costs.reorder_ms.value()}};
  if (trace.has_creations) parts.emplace_back("creation", costs.create_ms.value());
  if (spent.outside_ms) parts.emplace_back("outside oneDNN", *spent.outside_ms);
  if (spent.paused_ms > 0) parts.emplace_back("recording paused", spent.paused_ms);
  double all_ms = 0;
  for (const auto& [name, ms] : parts) all_ms += ms;
  return {parts, all_ms};
}

bool shows_mean_step(const Profile& profile, const Selection& selection) {
  return profile.steps.steady_count() > 0 && !selection.steps && !selection.time;
}

std::string describe_split(const Trace& trace, const Overview& spent, double steps) {
  const PrimitiveCosts& costs = spent.primitives;
  if (!trace.has_compute && trace.has_creations)
    return fmt::format("creation {}, the rest unknown",
                       format_duration(costs.create_ms.value() / steps));
  if (!trace.has_compute) {
    return "ops " + format_duration(spent.busy_ms / steps) +
           (trace.has_reorders
                ? ", of which reorders " + format_duration(costs.reorder_ms.value() / steps)
                : "");
  }
  const auto [parts, all_ms] = split_of(trace, spent);
  std::vector<std::string> phrases;
  for (const auto& [name, ms] : parts) {
    phrases.push_back(fmt::format("{} {}", name, format_duration(ms / steps)));
    if (all_ms > 0) phrases.back() += fmt::format(" ({})", format_percent(ms / all_ms));
  }
  if (!spent.outside_ms) phrases.emplace_back("outside oneDNN unknown (no timestamps)");
  return join(phrases, ", ");
}

int64_t selected_step_count(const Steps& steps, const Selection& selection) {
  std::vector<int64_t> per_lane(steps.lanes() + size_t{1}, 0);
  for (const Step& step : steps.all()) per_lane[step.lane] += selection.holds(step) ? 1 : 0;
  return std::ranges::max(per_lane);
}

}  // namespace

std::string describe_cache(const Trace& trace, const PrimitiveCosts& costs) {
  if (!trace.has_creations) return "unknown: the log has no create lines (set ONEDNN_VERBOSE=2)";
  std::string creations = counted(static_cast<uint64_t>(costs.create_calls), "creation");
  if (costs.create_calls == 0) return creations;
  if (!costs.knows_cache(trace)) return creations + "; this oneDNN does not report hits";
  return fmt::format(
      "{}: {}, {} (hit rate {})", creations, counted(static_cast<uint64_t>(costs.hits), "hit"),
      counted(static_cast<uint64_t>(costs.misses), "miss", "misses"),
      format_percent(static_cast<double>(costs.hits) / static_cast<double>(costs.create_calls)));
}

std::string describe_steps(const Profile& profile) {
  const Steps& steps = profile.steps;
  if (steps.count() == 0) return "none marked, and nothing repeats";
  std::string text = fmt::format("{} {}", with_thousands(steps.count()),
                                 steps.source() == Steps::Source::Marked ? "marked" : "inferred");
  if (steps.lanes() > 1)
    text += fmt::format(" in each of up to {} processes or threads", steps.lanes());
  if (steps.steady_count() == 0) return text + ", all warm-up";
  text += fmt::format(", {} of them warm-up", steps.warmup_count());
  if (const auto wall_ms = steps.steady_wall_ms()) {
    return text + fmt::format("; a steady step takes {} (median)", format_duration(*wall_ms));
  }
  return text + fmt::format("; a steady step has {} of logged work (median)",
                            format_duration(steps.steady_busy_ms().value_or(0)));
}

Table time_split(const Profile& profile, const Selection& selection) {
  const bool is_per_step = shows_mean_step(profile, selection);
  const double steps = is_per_step ? profile.steps.steady_count() : 1;
  const auto [parts, all_ms] = split_of(
      profile.trace, overview(profile, is_per_step ? Selection{.steady_only = true} : selection));
  Table table{{{"part", "Part"},
               {"ms", is_per_step ? "ms per steady step (mean)" : "total ms", Unit::Milliseconds},
               {"ratio", "Ratio", Unit::Ratio}}};
  for (const auto& [name, ms] : parts)
    table.rows.push_back({std::string(name), ms / steps, known_if(all_ms > 0, ms / all_ms)});
  return table;
}

void add_report_summary(const Profile& profile, const Selection& selection, Result& result) {
  const Trace& trace = profile.trace;
  const Steps& steps = profile.steps;
  const bool needs_steady = shows_mean_step(profile, selection) && !selection.steady_only;
  auto steady = beside(profile, 2, [&] {
    return needs_steady ? overview(profile, {.steady_only = true}) : Overview();
  });
  const Overview spent = overview(profile, selection);
  const PrimitiveCosts& costs = spent.primitives;
  const bool has_steps = steps.count() > 0;
  // These have no times, so they cannot be selected from.
  const UntimedExecutions untimed = selection.is_whole() ? trace.untimed : UntimedExecutions();
  const bool knows_ukernels = selection.is_whole() && trace.ukernels;
  const UkernelCalls ukernels = trace.ukernels.value_or(UkernelCalls());
  result.totals.insert(
      result.totals.end(),
      {{"exec_calls",
        known_if(trace.has_compute || untimed.calls > 0, costs.exec_calls + untimed.calls)},
       {"exec_ms", known_if(trace.has_compute, costs.exec_ms.value())},
       {"reorder_calls", known_if(trace.has_reorders || untimed.calls > 0,
                                  costs.reorder_calls + untimed.reorder_calls)},
       {"reorder_ms", known_if(trace.has_reorders, costs.reorder_ms.value())},
       {"create_calls", known_if(trace.has_creations, costs.create_calls)},
       {"create_ms", known_if(trace.has_creations, costs.create_ms.value())},
       {"cache_hits", known_if(costs.knows_cache(trace), costs.hits)},
       {"cache_misses", known_if(costs.knows_cache(trace), costs.misses)},
       {"steps", known_if(has_steps, selected_step_count(steps, selection))},
       {"step_ms", or_unknown(steps.steady_wall_ms())},
       {"wall_ms", or_unknown(spent.wall_ms)},
       {"outside_onednn_ms", or_unknown(spent.outside_ms)},
       {"step_busy_ms", or_unknown(steps.steady_busy_ms())},
       {"warmup_steps", known_if(has_steps, int64_t{steps.warmup_count()})},
       {"step_source",
        known_if(has_steps,
                 std::string(steps.source() == Steps::Source::Marked ? "marked" : "inferred"))},
       {"ukernel_calls", known_if(knows_ukernels, ukernels.calls)},
       {"ukernel_ms", known_if(knows_ukernels, ukernels.total_ms)}});
  if (trace.events.size() == 0) return;

  result.summary.emplace_back("Steps", describe_steps(profile));
  if (shows_mean_step(profile, selection)) {
    result.summary.emplace_back(
        "Mean step",
        describe_split(trace, needs_steady ? steady.get() : spent, steps.steady_count()));
  } else {
    result.summary.emplace_back("Time", describe_split(trace, spent, 1));
  }
  if (trace.has_compute || trace.has_creations)
    result.summary.emplace_back("Cache", describe_cache(trace, costs));
  if (trace.ukernels && trace.ukernels->calls > 0) {
    result.summary.emplace_back(
        "Ukernels", fmt::format("{} in the whole run, {} over all threads; they are no primitives, "
                                "so that time counts as outside oneDNN",
                                counted(static_cast<uint64_t>(trace.ukernels->calls), "call"),
                                format_duration(trace.ukernels->total_ms)));
  }
  std::string scope = selection.describe();
  if (spent.wall_ms) scope += fmt::format(" ({})", format_duration(*spent.wall_ms));
  if (selection.is_whole() && steps.steady_count() > 0)
    scope += ", with warm-up unless --steps steady";
  result.summary.emplace_back("Table", scope + "; times in ms");
}

}  // namespace opscope
