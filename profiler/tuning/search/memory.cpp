#include "profiler/tuning/search/memory.hpp"

#include <fmt/core.h>

#include "profiler/tuning/search/confirmation.hpp"

namespace opscope::tuning {
namespace {

constexpr double kLeastSaving = 0.03, kLeastSpeed = 1 / 1.05;

std::pair<double, double> range_of_peaks(const std::vector<Run>& runs) {
  const auto [least, most] = std::ranges::minmax_element(runs, {}, &Run::peak_mb);
  return {least->peak_mb.value_or(0), most->peak_mb.value_or(0)};
}

struct Trial {
  Status status = Status::NotTried;
  std::string reason;
  std::optional<Estimate> gain;
};

/// `spent` is the speed that is lost already.
Trial try_for_memory(Session& session, const Choices& kept, const Choice& choice, double spent) {
  constexpr size_t kMostPairs = 8;
  constexpr double kFairlySure = 0.1;
  std::vector<Run> before, after;
  Trial trial;
  for (size_t tries = 0; tries < kMostPairs && session.may_go_on(5); ++tries) {
    session.tell(SearchProgress::Stage::Deciding, {choice}, 2 * (kMostPairs - tries) + 3);
    if (const auto unfinished = run_pair(session, kept, joined(kept, choice), before, after)) {
      if (unfinished->failed_way) return {Status::Failed, unfinished->failure};
      continue;
    }
    const WayReport& report = after.back().ways[0];
    if (!has_acted(report, choice.id)) return {Status::NotApplicable, "it found nothing to act on"};
    if (report.outputs.outcome == OutputCheck::Outcome::Different && session.repeats())
      return {Status::ChangesOutput};
    const double least_before = range_of_peaks(before).first,
                 most_after = range_of_peaks(after).second;
    trial.gain = gain_of_runs(before, after);
    session.row(choice).memory_mb = most_after - least_before;
    session.row(choice).speedup = trial.gain->speedup();
    if (most_after >= (1 - kLeastSaving) * least_before)
      return {Status::NoGain, "it does not lower the peak"};
    const bool is_cheap = spent * trial.gain->speedup() > kLeastSpeed;
    trial = {is_cheap ? Status::Kept : Status::NoGain,
             is_cheap ? "" : "it costs 5% of the time or more", trial.gain};
    if (after.size() > 1 && (spent * trial.gain->low(kFairlySure) > kLeastSpeed ||
                             spent * trial.gain->high(kFairlySure) < kLeastSpeed))
      break;
  }
  return after.size() > 1 ? trial : Trial{Status::NotTried, session.why_stopped()};
}

}  // namespace

Selection lower_peak(Session& session, const std::vector<Candidate>& candidates) {
  Selection kept;
  for (const auto& [choice, can_race, is_allowed] : candidates) {
    // The amounts of one remedy come with the greatest saving first.
    if (holds(kept.way, choice.id)) continue;
    const Trial trial =
        try_for_memory(session, kept.way, choice, kept.gain ? kept.gain->speedup() : 1);
    session.decide(choice,
                   trial.status == Status::Kept && !is_allowed ? Status::Suggested : trial.status,
                   trial.reason);
    if (trial.status == Status::Kept && is_allowed)
      kept = {joined(kept.way, choice), kept.gain ? *kept.gain + *trial.gain : trial.gain};
  }
  return kept;
}

}  // namespace opscope::tuning
