#include "profiler/tuning/search/stage.hpp"

#include <fmt/core.h>

#include <cmath>

#include "profiler/remedies/catalogue/catalogue.hpp"

namespace opscope::tuning {
namespace {

using remedies::find_action;

/// Of keeping any useless remedy in one stage. It is shared out among the remedies and the looks.
constexpr double kFalseGain = 0.015;
constexpr double kGainToFind = 1.05;
constexpr size_t kFewestLooks = 2;
/// A fresh pair, the trace of the result, and two for another pair or a later stage.
constexpr size_t kRunsToFinish = 5;

/// Whether the looks that are left are unlikely to prove it, given the share that has been used.
bool is_hopeless(const Estimate& gain, double chance, double share_used) {
  constexpr double kLuck = 1.3;
  const Estimate at_best{gain.log + kLuck * gain.standard_error * std::sqrt(1 - share_used),
                         gain.standard_error * std::sqrt(share_used), gain.freedom / share_used};
  return at_best.low(chance) <= 1 && gain.speedup() < kLeastGain;
}

std::string describe_difference(const OutputCheck& outputs, const Choice& choice,
                                std::optional<double> least) {
  if (!least || !is_approximate(choice)) return "";
  return outputs.similarity < least ? fmt::format("its worst row has a similarity of {:.5f}",
                                                  outputs.similarity.value_or(0))
                                    : fmt::format("{:.1f}% of the labels, tokens and texts agree",
                                                  100 * outputs.agreement.value_or(0));
}

}  // namespace

Stage::Stage(Session& session, bool races, const std::vector<Timing>& first_run, Selection base,
             const std::vector<Candidate>& candidates)
    : session_(&session), contest_(session, races, first_run), base_(std::move(base)) {
  for (const Candidate& candidate : candidates) entries_.push_back({candidate});
}

std::vector<Stage::Entry*> Stage::entries_in(std::initializer_list<State> states) {
  std::vector<Entry*> found;
  for (Entry& entry : entries_) {
    if (std::ranges::count(states, entry.state) > 0) found.push_back(&entry);
  }
  return found;
}

Choices Stage::with_needs(const Choices& way, const Entry& entry) const {
  const std::string needed(find_action(entry.choice.id)->needs);
  const auto& rows = session_->tuning().remedies;
  const bool would_help = std::ranges::any_of(rows, [&](const TriedRemedy& row) {
    return row.choice.id == needed && row.status != Status::NotApplicable;
  });
  const bool may_add =
      would_help && (!entry.is_allowed || std::ranges::any_of(entries_, [&](const Entry& other) {
        return other.choice.id == needed && other.is_allowed;
      }));
  return joined(may_add ? joined(way, {needed}) : way, entry.choice);
}

Choices Stage::members(const Entry* left_out) {
  Choices way = base_.way;
  for (const Entry* entry : entries_in({State::Open, State::Kept})) {
    if (entry != left_out && entry->is_allowed) way = joined(way, entry->choice);
  }
  return way;
}

std::pair<Choices, Choices> Stage::contrast(const Entry& entry) {
  return {members(&entry), entry.is_allowed ? members() : with_needs(members(), entry)};
}

void Stage::reject(Entry& entry, Status status, const std::string& reason) {
  entry.state = State::Out;
  // Several amounts of one remedy share a row.
  const auto rest = entries_in({State::Open, State::Kept});
  if (std::ranges::none_of(rest,
                           [&](const Entry* other) { return other->choice.id == entry.choice.id; }))
    session_->decide(entry.choice, status, reason);
}

void Stage::reject_outputs(Entry& entry, const OutputCheck& outputs) {
  session_->row(entry.choice).error = outputs.error;
  session_->row(entry.choice).speedup.reset();
  reject(entry, Status::ChangesOutput,
         describe_difference(outputs, entry.choice, session_->tuning().least_similarity));
}

/// By the next of its alternatives, which for an approximate remedy is a stricter one.
void Stage::replace_member(Entry& entry) {
  for (Entry* spare : entries_in({State::Spare})) {
    if (!are_alternatives(spare->choice.id, entry.choice.id) ||
        (is_approximate(entry.choice) && spare->choice.amount < entry.choice.amount))
      continue;
    spare->state = State::Open;
    break;
  }
  // What the others add may be different now.
  for (Entry* kept : entries_in({State::Kept})) kept->state = State::Open;
  contest_.start_afresh();
}

bool Stage::play(const std::vector<Choices>& ways, SearchProgress::Stage stage,
                 size_t rounds_left) {
  const size_t runs = contest_.runs_of_round(ways.size());
  if (!session_->may_go_on(runs + kRunsToFinish - 2)) return false;
  Choices open;
  for (const Entry* entry : entries_in({State::Open})) {
    if (!holds(open, entry->choice.id)) open.push_back(entry->choice);
  }
  session_->tell(stage, open, runs * rounds_left + kRunsToFinish);
  round_ = contest_.play(ways);
  for (Entry* entry : round_.compiled_too_long ? entries_in({State::Open}) : std::vector<Entry*>())
    reject(*entry, Status::NotTried, "compiling took longer than --compile-budget");
  return !session_->is_halted();
}

void Stage::screen() {
  constexpr size_t kMostRounds = 3, kEnoughTimings = 2;
  for (size_t round = 1; !entries_in({State::Open}).empty();) {
    std::vector<Choices> ways{base_.way};
    for (const Entry* entry : entries_in({State::Open}))
      ways.push_back(with_needs(base_.way, *entry));
    if (!play(ways, SearchProgress::Stage::Screening, kMostRounds + 3 - round)) return;
    const auto open = entries_in({State::Open});
    const auto failed = std::ranges::find(open, round_.failed_way, [&](const Entry* entry) {
      return std::optional(with_needs(base_.way, *entry));
    });
    if (failed != open.end()) {
      reject(**failed, Status::Failed, round_.failure);
      continue;
    }
    // A lone candidate has only to act, and to leave the outputs alone.
    const size_t enough = ways.size() == 2 ? 1 : kEnoughTimings;
    const bool is_last =
        round++ == kMostRounds || std::ranges::all_of(ways, [&](const Choices& way) {
          return contest_.timings_of(way) >= enough;
        });
    for (Entry* entry : open) screen_one(*entry, is_last);
    if (is_last) return;
  }
}

void Stage::screen_one(Entry& entry, bool is_last_round) {
  constexpr double kClear = 0.02;
  const Choices way = with_needs(base_.way, entry);
  if (const auto outputs = contest_.wrong_outputs(way)) return reject_outputs(entry, *outputs);
  if (contest_.timings_of(way) == 0) return;
  if (!contest_.acted(way, entry.choice.id)) {
    if (is_last_round || contest_.timings_of(way) > 1)
      reject(entry, Status::NotApplicable, contest_.reason_of(entry.choice.id));
    return;
  }
  TriedRemedy& row = session_->row(entry.choice);
  row.error = contest_.error_of(way);
  entry.alone = contest_.gain(base_.way, way);
  if (!entry.alone) return;
  const bool is_useless =
      entry.alone->speedup() < kLeastGain && entry.alone->high(kClear) < kGainToFind;
  // Among the others, it would slow every way down.
  const bool looks_harmful =
      is_last_round && entry.alone->speedup() < 0.9 && entry.alone->high(0.2) < 1;
  if (!is_useless && !looks_harmful) return;
  // A few turns can show that it loses, and yet not by how much.
  constexpr double kTellingError = 0.025, kTellingShare = 0.15;
  if (entry.alone->standard_error <
      std::max(kTellingError, kTellingShare * std::abs(entry.alone->log)))
    row.speedup = entry.alone->speedup();
  reject(entry, Status::NoGain);
}

void Stage::choose_among_alternatives() {
  constexpr double kFairlySure = 0.05;
  for (Entry* first : entries_in({State::Open})) {
    for (Entry* later : entries_in({State::Open})) {
      if (later <= first || first->state != State::Open ||
          !are_alternatives(first->choice.id, later->choice.id))
        continue;
      const auto gain = contest_.gain(with_needs(base_.way, *first), with_needs(base_.way, *later));
      const bool later_wins = gain && gain->low(kFairlySure) > 1;
      Entry &winner = later_wins ? *later : *first, &loser = later_wins ? *first : *later;
      loser.state = State::Spare;
      if (loser.choice.id != winner.choice.id)
        session_->decide(loser.choice, Status::NoGain,
                         fmt::format("{} takes its place", winner.choice.id));
    }
  }
}

bool Stage::blame_outputs(const OutputCheck& outputs) {
  std::vector<Entry*> suspects = entries_in({State::Open, State::Kept});
  std::erase_if(suspects, [](const Entry* entry) { return !entry->is_allowed; });
  if (suspects.empty()) return false;
  // The lowest precision is last among the candidates. Otherwise, one without which they were
  // right.
  Entry* culprit = std::ranges::max(suspects, {}, [&](Entry* entry) {
    return std::tuple(
        is_approximate(entry->choice),
        is_approximate(entry->choice) || contest_.error_of(members(entry)).has_value(), entry);
  });
  replace_member(*culprit);
  reject_outputs(*culprit, outputs);
  return true;
}

void Stage::drop_member(Entry& entry, const std::string& reason) {
  constexpr double kFairlySure = 0.02;
  const auto [before, after] = contrast(entry);
  const auto among_others = contest_.gain(before, after);
  const bool has_harmed = among_others && among_others->high(kFairlySure) < 1 / kGainToFind;
  const bool gained_alone = entry.alone && entry.alone->low(kFalseGain) > 1;
  reject(entry, Status::NoGain,
         reason.empty() && gained_alone ? "it adds nothing to the others" : reason);
  // The ways with it can stand for those without only if it did nothing. A lower precision has
  // taken the calls of others.
  if (!entry.is_allowed || has_harmed || is_approximate(entry.choice)) return;
  contest_.discount(entry.choice.id);
  // It may have been what made another look needless.
  for (const Entry* other :
       gained_alone&& reason.empty() ? entries_in({State::Open}) : std::vector<Entry*>()) {
    if (other->is_allowed && members(other) != base_.way) contest_.forget(members(other));
  }
}

bool Stage::judge(double chance, double share_used) {
  const bool is_last_look = share_used >= 1;
  // At this precision, the gain that is to be found stands out.
  constexpr double kDecisiveError = 0.011;
  // The lowest precision comes first, since it takes the calls of the others.
  std::vector<Entry*> open = entries_in({State::Open});
  std::ranges::reverse(open);
  std::ranges::stable_partition(open,
                                [](const Entry* each) { return is_approximate(each->choice); });
  const Entry* lowered = nullptr;
  for (Entry* entry : open) {
    if (lowered != nullptr && lowered->state == State::Out) return false;
    const bool may_be_hidden = lowered != nullptr && lowered->state == State::Open;
    if (is_approximate(entry->choice) && !may_be_hidden) lowered = entry;
    const auto [before, after] = contrast(*entry);
    if (may_be_hidden && entry->alone && entry->alone->speedup() > kGainToFind) continue;
    TriedRemedy& row = session_->row(entry->choice);
    if (const auto outputs = entry->is_allowed ? std::nullopt : contest_.wrong_outputs(after)) {
      reject_outputs(*entry, *outputs);
      continue;
    }
    if (contest_.timings_of(after) > 1 && !contest_.acted(after, entry->choice.id)) {
      if (entry->alone) {
        drop_member(*entry, "the others leave it nothing to act on");
      } else {
        reject(*entry, Status::NotApplicable, contest_.reason_of(entry->choice.id));
      }
      continue;
    }
    const auto gain = contest_.gain(before, after);
    if (gain) row.speedup = gain->speedup();
    if (!row.error) row.error = contest_.error_of(after);
    // Where others have raced, there are too few runs left to spend on a poor start.
    const auto first = session_->has_raced() ? contest_.first_ratio(before, after) : std::nullopt;
    // Short of a proof among the others, one that it gave alone will do.
    const bool is_proved =
        gain && gain->speedup() >= kLeastGain &&
        (gain->low(chance) > 1 ||
         (is_last_look && gain->low(0.1) > 1 && entry->alone && entry->alone->low(chance) > 1));
    if (is_proved) {
      entry->state = entry->is_allowed ? State::Kept : State::Out;
      if (!entry->is_allowed)
        session_->decide(
            entry->choice, Status::Suggested,
            after.size() > before.size() + 1
                ? fmt::format("timed together with {}", find_action(entry->choice.id)->needs)
                : "");
    } else if (first && *first < kLeastGain) {
      row.speedup = first;
      drop_member(*entry, "");
    } else if (gain && gain->speedup() < kLeastGain &&
               gain->high(is_last_look ? 0.2 : 0.02) < kGainToFind) {
      drop_member(*entry, "");
    } else if (is_last_look ||
               (gain && contest_.races() && is_hopeless(*gain, chance, share_used))) {
      const double factor =
          gain ? std::max(std::pow(gain->standard_error / kDecisiveError, 2), 2.0) : 4;
      const auto requests = static_cast<double>(std::max<size_t>(contest_.requests_in_a_run(), 1));
      row.speedup.reset();
      drop_member(
          *entry,
          contest_.races() && requests > 1
              ? fmt::format("the run is too short to tell; about {:.0f} requests would do",
                            10 * std::ceil(factor * requests / 10))
              : "these runs are too noisy to tell; longer runs or a quieter machine would do");
    }
  }
  return true;
}

size_t Stage::looks_allowed() const {
  constexpr size_t kMostLooksAtRuns = 8, kMostLooks = 5;
  const size_t spent = session_->trials().count() + kRunsToFinish;
  if (contest_.races())
    return std::clamp(kUsualMostRuns - std::min(spent, kUsualMostRuns), kFewestLooks, kMostLooks);
  return session_->has_raced() ? kFewestLooks + 1 : kMostLooksAtRuns;
}

Selection Stage::decide() {
  const size_t looks = looks_allowed();
  const double chance =
      kFalseGain /
      static_cast<double>(looks * std::max<size_t>(entries_in({State::Open}).size(), 1));
  const auto is_known = [&] {
    return entries_in({State::Open}).empty() &&
           (members() == base_.way || contest_.gain(base_.way, members()));
  };
  for (size_t look = 1; !is_known() && look <= looks + 1; ++look) {
    // Once the whole gain is known well enough, the turns go to what is still open.
    constexpr double kWellEnough = 0.03;
    const auto whole = contest_.gain(base_.way, members());
    std::vector<Choices> ways{members()};
    if (!whole || whole->standard_error > kWellEnough) ways.push_back(base_.way);
    for (const Entry* entry : entries_in({State::Open})) {
      const auto [before, after] = contrast(*entry);
      ways.push_back(entry->is_allowed ? before : after);
    }
    if (!play(ways, SearchProgress::Stage::Deciding, looks + 1 - std::min(look, looks))) break;
    const auto wrong = contest_.wrong_outputs(members());
    if (round_.failed_way) {
      const auto live = entries_in({State::Open, State::Kept});
      for (Entry* entry : live) {
        if (holds(*round_.failed_way, entry->choice.id))
          reject(*entry, Status::Failed, round_.failure);
      }
      contest_.start_afresh();
    } else if (wrong && blame_outputs(*wrong)) {
      look = std::min(look, looks - kFewestLooks);
    } else if (!judge(chance, static_cast<double>(look) / static_cast<double>(looks))) {
      look = std::min(look, looks - 1);
    }
  }
  return selection();
}

Selection Stage::selection() {
  for (Entry* entry : entries_in({State::Open})) {
    session_->row(entry->choice).speedup.reset();
    reject(*entry, Status::NotTried, session_->why_stopped());
    contest_.forget(members());
  }
  Selection chosen{members(), base_.gain};
  if (chosen.way == base_.way) return base_;
  const auto gain = contest_.gain(base_.way, chosen.way);
  chosen.gain = base_.way.empty() || !gain ? gain
                : base_.gain               ? std::optional(*base_.gain + *gain)
                                           : std::nullopt;
  const double least = session_->tuning().least_similarity.value_or(0);
  for (Choice& choice : chosen.way) {
    // From here on, the layers themselves stand for how strictly they were chosen.
    if (is_approximate(choice) && choice.amount > 0) {
      for (const auto& [layer, error] : contest_.layer_errors(choice.id)) {
        if (error > (1 - least) / static_cast<double>(choice.amount))
          choice.exact_layers.push_back(layer);
      }
      choice.amount = 0;
    }
    if (!holds(base_.way, choice.id)) session_->decide(choice, Status::Kept);
  }
  for (const Choice& old : base_.way) {
    if (!holds(chosen.way, old.id))
      session_->decide(old, Status::NoGain, "a later one takes its place");
  }
  return chosen;
}

Selection Stage::run() {
  // With nothing to choose from, the first timings count towards the test.
  if (entries_.size() == 1 && entries_[0].is_allowed &&
      find_action(entries_[0].choice.id)->needs.empty())
    return decide();
  screen();
  choose_among_alternatives();
  // A compiler's start is too slow to be paid twice, and a suggestion is kept by no one unasked.
  const auto open = entries_in({State::Open});
  if (open.size() == 1 && find_action(open[0]->choice.id)->compiles && !open[0]->is_allowed) {
    judge(kFalseGain, 1);
    return selection();
  }
  contest_.start_afresh();
  return decide();
}

std::optional<Selection> Stage::tighten(const OutputCheck& outputs) {
  const auto kept = entries_in({State::Kept});
  if (std::ranges::none_of(kept, [](const Entry* entry) { return is_approximate(entry->choice); }))
    return std::nullopt;
  // Those that the approximate one left nothing to do get their turn again.
  for (Entry* entry : entries_in({State::Out})) {
    if (entry->alone && entry->alone->low(kFalseGain) > 1 &&
        session_->row(entry->choice).status == Status::NoGain)
      entry->state = State::Open;
  }
  blame_outputs(outputs);
  return decide();
}

}  // namespace opscope::tuning
