#include "traces/steps/steps.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "traces/steps/lane.hpp"
#include "traces/steps/workers.hpp"
#include "traces/support/memory.hpp"
#include "traces/support/statistics.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

/// The first step, and those after it that stand out as slow against the later half.
size_t warmup_length(const std::vector<double>& times) {
  constexpr double kSlowFactor = 1.25;
  constexpr double kThreeSigmaInMads = 3 * 1.4826;
  std::vector<double> later(times.begin() + std::ssize(times) / 2, times.end());
  const double typical = median(later).value_or(0);
  for (double& time : later) time = std::abs(time - typical);
  const double limit =
      std::max(kSlowFactor * typical, typical + kThreeSigmaInMads * median(later).value_or(0));
  size_t length = 1;
  while (length < times.size() / 2 && times[length] > limit) ++length;
  return length;
}

size_t cut_count(const std::vector<Lane>& lanes) {
  size_t count = 0;
  for (const Lane& lane : lanes) count += lane.cuts.size();
  return count;
}

struct FoundLanes {
  Steps::Source source;
  std::vector<Lane> lanes;
  bool is_in_doubt = false;
};

FoundLanes find_lanes(const Trace& trace, const Nesting& nesting, const std::string& step_op) {
  using enum Steps::Source;
  if (auto marked = marked_lanes(trace, nesting, step_op); !marked.empty())
    return {Marked, std::move(marked)};
  if (auto calls = called_lanes(trace, nesting, EventKind::Call); !calls.empty())
    return {Calls, std::move(calls)};
  // An encoder and a decoder take turns, and neither is the model.
  if (auto generations = called_lanes(trace, nesting, EventKind::Range); !generations.empty())
    return {Calls, std::move(generations)};
  // Traces of format 1 have no calls, but may have layers.
  std::vector<Lane> module_calls = called_lanes(trace, nesting, EventKind::Layer);
  auto [inferred, may_be_one_pass] = inferred_lanes(trace, nesting);
  // Where the two agree, inference also knows which work leads up to a call.
  if (!module_calls.empty() && cut_count(module_calls) != cut_count(inferred))
    return {Calls, std::move(module_calls)};
  const Steps::Source source = inferred.empty() ? None : Inferred;
  return {source, std::move(inferred), source == None && may_be_one_pass};
}

/// Whether the lane's last step ran fewer ops and primitives than the one before it.
bool ends_short(const Trace& trace, const Nesting& nesting, const Lane& lane) {
  if (lane.cuts.size() < 2) return false;
  const auto units_in = [&](const Lane::Cut& cut) {
    return std::ranges::count_if(
        std::span(lane.events).subspan(cut.first, cut.end - cut.first), [&](uint32_t event) {
          return nesting.is_unit(event) && trace.events.kind[event] != EventKind::Creation;
        });
  };
  return units_in(lane.cuts.back()) < units_in(lane.cuts[lane.cuts.size() - 2]);
}

}  // namespace

Steps::Steps(const Trace& trace, const Nesting& nesting, const StepOptions& options) {
  const auto [source, lanes, is_in_doubt] = find_lanes(trace, nesting, options.step_op);
  are_in_doubt_ = is_in_doubt;
  are_bare_calls_ = std::ranges::any_of(lanes, &Lane::has_bare_calls);
  source_ = source;
  if (lanes.empty()) return;
  std::optional<uint32_t> warmup = options.warmup;
  if (const auto noted = trace.facts.warmup_steps.only(); !warmup && noted) warmup = *noted;
  require_memory_for_steps(cut_count(lanes));
  steps_.reserve(cut_count(lanes));
  reserve_large(of_event_, trace.events.size());
  of_event_.assign(trace.events.size(), kNone);
  for (const Lane& lane : lanes) {
    const size_t first_step = steps_.size();
    for (const Lane::Cut& cut : lane.cuts) {
      Step step{lanes_, static_cast<uint32_t>(steps_.size() - first_step), cut.start_ns, cut.end_ns,
                cut.open_ended};
      for (size_t position = cut.first; position < cut.end; ++position) {
        const uint32_t event = lane.events[position];
        of_event_[event] = static_cast<uint32_t>(steps_.size());
        if (nesting.is_unit(event)) step.busy_ms += trace.events.duration_ms[event];
      }
      steps_.push_back(step);
    }
    steps_.back().unfinished = trace.facts.cut && ends_short(trace, nesting, lane);
    mark_steady(first_step, trace.has_clock, warmup);
    ++lanes_;
  }
  share_steps_with_workers(trace, nesting, lanes, steps_, of_event_);
  // An op on another thread can straddle a boundary, and what it holds goes with it.
  for (uint32_t event = 0; nesting.has_ops() && event < trace.events.size(); ++event) {
    const uint32_t op = nesting.op(event);
    if (op != kNone && of_event_[op] != kNone) of_event_[event] = of_event_[op];
  }
  summarise(trace.has_clock);
}

void Steps::mark_steady(size_t first, bool has_clock, std::optional<uint32_t> warmup) {
  const std::span<Step> lane(steps_.data() + first, steps_.size() - first);
  std::vector<double> times;
  times.reserve(lane.size());
  for (const Step& step : lane) {
    if (!step.unfinished) times.push_back(has_clock ? step.wall_ms() : step.busy_ms);
  }
  const size_t length = std::min(warmup ? *warmup : warmup_length(times), lane.size());
  for (Step& step : lane.subspan(length)) step.steady = !step.unfinished;
  count_ = std::max(count_, static_cast<uint32_t>(lane.size()));
  warmup_count_ = std::max(warmup_count_, static_cast<uint32_t>(length));
}

void Steps::summarise(bool has_clock) {
  std::vector<double> closed;
  std::vector<double> open_ended;
  std::vector<double> busy;
  closed.reserve(steps_.size());
  busy.reserve(steps_.size());
  for (const Step& step : steps_) {
    if (!step.steady) continue;
    (step.open_ended ? open_ended : closed).push_back(step.wall_ms());
    busy.push_back(step.busy_ms);
  }
  steady_count_ = static_cast<uint32_t>(busy.size());
  if (steady_count_ > 0)
    mean_steady_ms_ =
        (has_clock ? sum_of(closed) + sum_of(open_ended) : sum_of(busy)) / steady_count_;
  steady_busy_ms_ = median(std::move(busy));
  if (!has_clock) return;
  std::vector<double>& wall = closed.empty() ? open_ended : closed;
  steady_wall_ms_ = median(wall);
  steady_p99_ms_ = quantile(wall, 0.99);
}

}  // namespace opscope
