#include "profiler/tuning/search/session.hpp"

#include <fmt/core.h>

#include "profiler/remedies/catalogue/catalogue.hpp"

namespace opscope::tuning {

using remedies::Action;
using remedies::find_action;

bool holds(const Choices& way, std::string_view id) {
  return std::ranges::count(way, id, &Choice::id) > 0;
}

bool are_alternatives(std::string_view a, std::string_view b) {
  const Action::Slot slot = find_action(a)->slot;
  return a == b || (slot != Action::Slot::Own && slot == find_action(b)->slot);
}

Choices joined(Choices way, const Choice& choice) {
  std::erase_if(way, [&](const Choice& other) { return are_alternatives(other.id, choice.id); });
  way.insert(std::ranges::upper_bound(way, choice), choice);
  return way;
}

Choices without(Choices way, std::string_view id) {
  std::erase_if(way, [&](const Choice& choice) { return choice.id == id; });
  return way;
}

bool is_approximate(const Choice& choice) {
  return find_action(choice.id)->remedy_class == remedies::RemedyClass::Approximate;
}

bool has_acted(const WayReport& report, const std::string& id) {
  return find_action(id)->scope != Action::Scope::Calls || report.acted.contains(id);
}

bool Session::is_usable(const Run& run) {
  using enum Run::Outcome;
  if (run.outcome == Interrupted) halt_ = "interrupted";
  if (run.outcome == OutOfDisk) halt_ = "the disk is full";
  if (run.outcome == OutOfBudget) halt_ = kOutOfBudget;
  tuning_->is_complete &= !is_halted();
  return run.outcome == Done;
}

Session::Attempt Session::attempt(const Choices& way) {
  Attempt attempt = settle(trials_->run(way), {way});
  if (attempt.run && way.empty()) note_plain(attempt.run->ways[0].outputs);
  return attempt;
}

Session::Attempt Session::attempt_race(const std::vector<Choices>& ways) {
  has_raced_ = true;
  return settle(trials_->race(ways), ways);
}

Session::Attempt Session::settle(Run run, const std::vector<Choices>& ways) {
  constexpr size_t kMostPlainFailures = 3;
  if (is_usable(run)) return {std::move(run)};
  if (run.outcome != Run::Outcome::Failed)
    return {.compiled_too_long = run.outcome == Run::Outcome::CompiledTooLong};
  const Choices& suspect = ways.at(run.failing_way);
  if (!suspect.empty()) {
    const Run again = trials_->run(suspect);
    if (is_usable(again) || again.outcome != Run::Outcome::Failed) return {};
    const std::string file = trials_->keep_output(suspect.back().id + ".txt");
    run = trials_->run({});
    if (is_usable(run))
      return {.failed_way = suspect,
              .failure = again.failure + (file.empty() ? "" : "; its output is in " + file)};
    if (run.outcome != Run::Outcome::Failed) return {};
  }
  if (++plain_failures_ == 1) {
    const std::string file = trials_->keep_output("plain.txt");
    tuning_->warnings.push_back(fmt::format("the plain program fails at times too: {}{}",
                                            run.failure,
                                            file.empty() ? "" : "; its output is in " + file));
  }
  if (plain_failures_ == kMostPlainFailures) {
    halt_ = "the plain program keeps failing";
    tuning_->is_complete = false;
  }
  return {};
}

bool Session::may_go_on(size_t runs) {
  const bool may = !is_halted() && trials_->affords(runs);
  tuning_->is_complete &= may;
  return may;
}

void Session::note_plain(const OutputCheck& outputs) {
  repeats_ = repeats_.value_or(true) && outputs.outcome != OutputCheck::Outcome::Different;
}

bool Session::repeats() {
  if (!repeats_ && !is_halted()) attempt({});
  return repeats_.value_or(true);
}

TriedRemedy& Session::row(const Choice& choice) {
  auto& rows = tuning_->remedies;
  const auto found =
      std::ranges::find(rows, choice.id, [](const TriedRemedy& each) { return each.choice.id; });
  return found != rows.end() ? *found : rows.emplace_back(TriedRemedy{choice});
}

void Session::decide(const Choice& choice, Status status, std::string reason) {
  TriedRemedy& own = row(choice);
  own.choice = choice;
  own.status = status;
  own.reason = std::move(reason);
  if (observer_.decided && status != Status::NotTried) observer_.decided(own);
}

void Session::tell(SearchProgress::Stage stage, const Choices& remedies,
                   size_t most_runs_left) const {
  if (observer_.progress) observer_.progress({stage, remedies, most_runs_left});
}

}  // namespace opscope::tuning
