#include <fmt/core.h>

#include <algorithm>

#include "profiler/analysis/advice/rules.hpp"
#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

/// Each process's collective ops, in order. The ranks of a job make the same ones.
std::vector<std::vector<uint32_t>> collectives_by_process(const Trace& trace) {
  std::vector<std::vector<uint32_t>> collectives(trace.processes.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (trace.events.kind[event] == EventKind::Op &&
        trace.label(event).op_class() == OpClass::Collective)
      collectives[trace.process_of(event)].push_back(event);
  }
  std::erase_if(collectives, [](const auto& events) { return events.empty(); });
  return collectives;
}

struct Lag {
  double ms = 0;
  uint32_t last_process = 0;
};

std::string rank_name(const Process& process) {
  return process.rank ? fmt::format("rank {}", *process.rank)
                      : fmt::format("process {}", process.pid.value_or(0));
}

}  // namespace

std::optional<Finding> rank_wait(Analysis& analysis) {
  constexpr double kLeastShare = 0.15;
  const Trace& trace = analysis.trace;
  const Steps& steps = analysis.profile.steps;
  if (trace.processes.size() < 2 || steps.steady_count() == 0) return std::nullopt;
  const auto ranks = collectives_by_process(trace);
  const auto clock_of = [&](uint32_t event) {
    return trace.processes[trace.process_of(event)].clock;
  };
  // Without one clock and one sequence, there is no telling which op answers which.
  if (ranks.size() < 2 || std::ranges::any_of(ranks, [&](const std::vector<uint32_t>& events) {
        return events.size() != ranks[0].size() || clock_of(events[0]) != clock_of(ranks[0][0]);
      }))
    return std::nullopt;

  // A step's collectives can be under way together, so only its longest wait counts.
  std::map<const Step*, Lag> lags;
  for (size_t i = 0; i < ranks[0].size(); ++i) {
    if (!steps.is_steady(ranks[0][i])) continue;
    uint32_t first = kNone, last = 0;
    for (const std::vector<uint32_t>& events : ranks) {
      first = std::min(first, events[i]);
      last = std::max(last, events[i]);
    }
    const double ms = to_ms(trace.events.start_ns[last] - trace.events.start_ns[first]);
    Lag& lag = lags[steps.of(ranks[0][i])];
    if (ms > lag.ms) lag = {ms, trace.process_of(last)};
  }
  std::vector<double> times;
  Ranking stragglers;
  for (const auto& [step, lag] : lags) {
    times.push_back(lag.ms);
    stragglers.add(rank_name(trace.processes[lag.last_process]), lag.ms);
  }
  const double waiting_steps = static_cast<double>(lags.size()) * steps.lanes();
  const double lag_ms = median(times).value_or(0);
  const double saving_ms = lag_ms * std::min<double>(waiting_steps, steps.steady_count());
  if (saving_ms <= kLeastShare * steps.mean_steady_ms() * steps.steady_count()) return std::nullopt;
  return Finding{
      .saving_ms = saving_ms,
      .basis = kUpperBound,
      .where = stragglers.top(),
      .evidence = fmt::format(
          "The first of {} waits {} (median) for the last to reach a collective "
          "op. That is most often {}.",
          counted(ranks.size(), "rank"), format_duration(lag_ms), stragglers.top().names.front()),
      .changes = {{Change::Kind::BalanceRanks}},
      .rows = ReportRows{GroupKey::Rank}};
}

}  // namespace opscope::advice
