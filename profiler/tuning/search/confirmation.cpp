#include "profiler/tuning/search/confirmation.hpp"

#include <fmt/core.h>

#include <cmath>

namespace opscope::tuning {
namespace {

std::string why_unchecked(Session& session, const OutputCheck& outputs) {
  using enum OutputCheck::Outcome;
  if (!session.repeats()) return "two runs of the plain program give different outputs";
  switch (outputs.outcome) {
    case NothingCompared: return "opscope cannot see the model's outputs";
    case Unseen: return "opscope cannot see the outputs of every model";
    case OtherInputs: return "the model's inputs differ from run to run";
    case TooFew:
      return fmt::format("{} requests are too few to judge a similarity by; give it {} or more",
                         outputs.calls, kFewestSimilarCalls);
    case Same:
    case Different: break;
  }
  return {};
}

/// Whether more runs would change nothing.
bool weigh_speed(const Selection& selection, Confirmation& result) {
  constexpr double kAgreement = 0.07, kContradiction = 0.05;
  const Estimate fresh = gain_of_runs(result.plain, result.tuned);
  const bool is_near = selection.gain && std::abs(fresh.log - selection.gain->log) <= kAgreement;
  const bool is_contradicted =
      !selection.gain || (!is_near && result.tuned.size() > 1 &&
                          (selection.gain->speedup() < fresh.low(kContradiction) ||
                           selection.gain->speedup() > fresh.high(kContradiction)));
  result.gain = is_contradicted ? fresh : *selection.gain;
  // Either may be the one that is off, so where both show a gain it is taken to lie between them.
  if (is_contradicted && selection.gain && fresh.low(comparison::kSignificance / 2) > 1) {
    const double half_gap = (selection.gain->log - fresh.log) / 2;
    const Estimate between{fresh.log + half_gap,
                           std::max(fresh.standard_error, std::abs(half_gap) / 2), fresh.freedom};
    if (between.low(comparison::kSignificance / 2) > 1) result.gain = between;
  }
  if (!is_contradicted) return is_near;
  return result.tuned.size() > 1 &&
         (fresh.low(comparison::kSignificance / 2) > 1 || fresh.speedup() < 1);
}

}  // namespace

Estimate gain_of_runs(const std::vector<Run>& before, const std::vector<Run>& after) {
  constexpr double kUsualNoise = 0.03, kWorthOfUsualNoise = 4;
  double squares = kWorthOfUsualNoise * kUsualNoise * kUsualNoise, freedom = kWorthOfUsualNoise,
         spread = 0;
  const auto mean_log = [&](const std::vector<Run>& runs) {
    const auto count = static_cast<double>(runs.size());
    double mean = 0;
    for (const Run& run : runs) mean += std::log(run.cost_ms) / count;
    for (const Run& run : runs) squares += std::pow(std::log(run.cost_ms) - mean, 2);
    freedom += count - 1;
    spread += 1 / count;
    return mean;
  };
  const double log = mean_log(before) - mean_log(after);
  return {log, std::sqrt(spread * squares / freedom), freedom};
}

std::optional<Session::Attempt> run_pair(Session& session, const Choices& first,
                                         const Choices& second, std::vector<Run>& firsts,
                                         std::vector<Run>& seconds) {
  const bool is_reversed = firsts.size() % 2 == 1;
  std::array<Session::Attempt, 2> attempts;
  for (const bool is_second : {is_reversed, !is_reversed}) {
    Session::Attempt& attempt = attempts.at(is_second ? 1 : 0) =
        session.attempt(is_second ? second : first);
    if (!attempt.run) return attempt;
  }
  firsts.push_back(*attempts[0].run);
  seconds.push_back(*attempts[1].run);
  return std::nullopt;
}

Confirmation confirm(Session& session, const Selection& selection, bool keeps_unchecked) {
  constexpr size_t kMostPairs = 6;
  Confirmation result{.gain = selection.gain};
  const auto rejected = [&](Status status, std::string reason) {
    result.status = status;
    result.reason = std::move(reason);
    return result;
  };
  const bool is_for_time = session.tuning().goal == Goal::Time;
  for (size_t tries = 0; tries < kMostPairs && session.may_go_on(2); ++tries) {
    session.tell(SearchProgress::Stage::Confirming, selection.way, 3);
    if (const auto unfinished = run_pair(session, {}, selection.way, result.plain, result.tuned)) {
      if (unfinished->failed_way)
        return rejected(Status::Failed, "in a fresh run, " + unfinished->failure);
      continue;
    }
    const OutputCheck& outputs = result.tuned.back().ways[0].outputs;
    if (outputs.outcome >= result.outputs.outcome) result.outputs = outputs;
    if (outputs.outcome == OutputCheck::Outcome::Different && session.repeats())
      return rejected(Status::ChangesOutput, "in a fresh run");
    if (!is_for_time || weigh_speed(selection, result)) break;
    // A figure that is only in doubt is not worth runs beyond the usual number.
    const bool is_gain = result.gain->low(comparison::kSignificance / 2) > 1;
    const bool is_borne_out =
        result.tuned.size() > 1 || gain_of_runs(result.plain, result.tuned).speedup() > kLeastGain;
    if (is_gain && is_borne_out && session.trials().count() + 3 > kUsualMostRuns) break;
  }
  if (result.tuned.empty())
    return rejected(Status::NotTried, "it was not confirmed: " + session.why_stopped());
  if (is_for_time && result.gain->low(comparison::kSignificance / 2) <= 1)
    return rejected(Status::NoGain,
                    fmt::format("fresh runs gave {:.2f}x, which does not confirm it",
                                gain_of_runs(result.plain, result.tuned).speedup()));
  result.reason = why_unchecked(session, result.outputs);
  if (!result.reason.empty() && !keeps_unchecked) result.status = Status::Unchecked;
  return result;
}

}  // namespace opscope::tuning
