#include "profiler/tuning/search/contest.hpp"

#include <utility>

namespace opscope::tuning {

Contest::Contest(Session& session, bool races, const std::vector<Timing>& first_run)
    : session_(&session),
      races_(races),
      requests_in_a_run_(first_run.size()),
      timings_(races ? first_run : std::vector<Timing>()) {}

Contest::Way& Contest::way(const Choices& choices) {
  const auto [entry, is_new] = ways_.try_emplace(choices, Way{next_number_});
  next_number_ += is_new ? 1 : 0;
  return entry->second;
}

void Contest::add(const Choices& choices, const WayReport& report) {
  WayReport& known = way(choices).report;
  known.acted.insert(report.acted.begin(), report.acted.end());
  if (std::pair(report.outputs.outcome, report.outputs.error) >
      std::pair(known.outputs.outcome, known.outputs.error))
    known.outputs = report.outputs;
}

void Contest::add_notes(const Run& run) {
  for (const auto& [id, reason] : run.reasons) reasons_[id] = reason;
  for (const auto& [id, layers] : run.layer_errors) {
    for (const auto& [layer, error] : layers)
      layer_errors_[id][layer] = std::max(layer_errors_[id][layer], error);
  }
}

Contest::Round Contest::play(std::vector<Choices> ways) {
  std::ranges::sort(ways);
  ways.erase(std::unique(ways.begin(), ways.end()), ways.end());
  if (!races_) return play_runs(ways);
  std::ranges::stable_sort(ways, {}, [&](const Choices& each) { return timings_of(each); });
  return play_race(ways);
}

Contest::Round Contest::play_race(const std::vector<Choices>& ways) {
  const Session::Attempt attempt = session_->attempt_race(ways);
  if (!attempt.run) {
    // It is the taking of turns that this program does not bear.
    if (!attempt.failed_way && !attempt.compiled_too_long && ++spoilt_races_ == 2) {
      races_ = false;
      timings_.clear();
      start_afresh();
    }
    return {attempt.failed_way, attempt.failure, attempt.compiled_too_long};
  }
  add_notes(*attempt.run);
  for (size_t i = 0; i < ways.size(); ++i) {
    const OutputCheck& outputs = attempt.run->ways[i].outputs;
    if (ways[i].empty() && outputs.outcome == OutputCheck::Outcome::Same)
      session_->note_plain(outputs);
    add(ways[i], attempt.run->ways[i]);
  }
  for (Timing timing : attempt.run->timings) {
    Way& own = way(ways[timing.way]);
    ++own.timings;
    timing.way = own.number;
    timings_.push_back(timing);
  }
  return {};
}

Contest::Round Contest::play_runs(std::vector<Choices> ways) {
  // Every second round runs backwards, so that a steady drift cancels out.
  if (++rounds_ % 2 == 0) std::ranges::reverse(ways);
  for (const Choices& choices : ways) {
    if (session_->is_halted()) break;
    const Session::Attempt attempt = session_->attempt(choices);
    if (attempt.failed_way || attempt.compiled_too_long)
      return {attempt.failed_way, attempt.failure, attempt.compiled_too_long};
    if (!attempt.run) continue;
    add_notes(*attempt.run);
    add(choices, attempt.run->ways[0]);
    ++way(choices).timings;
    timings_.push_back({way(choices).number, rounds_, 0, attempt.run->cost_ms});
  }
  return {};
}

std::optional<Estimate> Contest::gain(const Choices& before, const Choices& after) const {
  if (!ways_.contains(before) || !ways_.contains(after)) return std::nullopt;
  const size_t first = ways_.at(before).number, second = ways_.at(after).number;
  const auto by_request = estimate_gain(timings_, first, second);
  if (!races_ || requests_in_a_run_ == 0) return by_request;
  // Where requests are of one size, a size for each would only take in the noise of other runs.
  std::vector<Timing> alike(timings_.begin() + static_cast<ptrdiff_t>(requests_in_a_run_),
                            timings_.end());
  for (Timing& timing : alike) timing.block = 0;
  const auto pooled = estimate_gain(alike, first, second);
  constexpr double kClearlyBetter = 0.85;
  return !by_request ||
                 (pooled && pooled->standard_error < kClearlyBetter * by_request->standard_error)
             ? pooled
             : by_request;
}

std::optional<double> Contest::first_ratio(const Choices& before, const Choices& after) const {
  const auto first_of = [&](const Choices& way) {
    return std::ranges::find(timings_, ways_.at(way).number, &Timing::way)->ms;
  };
  if (races_ || timings_of(before) != 1 || timings_of(after) != 1) return std::nullopt;
  return first_of(before) / first_of(after);
}

size_t Contest::timings_of(const Choices& way) const {
  return ways_.contains(way) ? ways_.at(way).timings : 0;
}

bool Contest::acted(const Choices& way, const std::string& id) const {
  return ways_.contains(way) && has_acted(ways_.at(way).report, id);
}

std::optional<OutputCheck> Contest::wrong_outputs(const Choices& choices) {
  constexpr auto kDifferent = OutputCheck::Outcome::Different;
  // In a race, one way's outputs can reach the next through the model's state.
  if (way(choices).report.outputs.outcome != kDifferent ||
      way({}).report.outputs.outcome == kDifferent || !session_->repeats())
    return std::nullopt;
  return way(choices).report.outputs;
}

std::optional<double> Contest::error_of(const Choices& way) const {
  if (!ways_.contains(way) || ways_.at(way).report.outputs.outcome != OutputCheck::Outcome::Same)
    return std::nullopt;
  return ways_.at(way).report.outputs.error;
}

std::string Contest::reason_of(const std::string& id) const {
  return reasons_.contains(id) ? reasons_.at(id) : "it found nothing to act on";
}

void Contest::discount(const std::string& id) {
  const std::map<Choices, Way> earlier = std::exchange(ways_, {});
  for (const auto& [choices, known] : earlier) {
    if (holds(choices, id)) ways_.emplace(without(choices, id), known);
  }
  for (const auto& [choices, known] : earlier) {
    if (!holds(choices, id))
      ways_.insert_or_assign(
          choices, ways_.contains(choices) && !choices.empty() ? ways_.at(choices) : known);
  }
}

}  // namespace opscope::tuning
