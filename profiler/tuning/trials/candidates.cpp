#include "profiler/tuning/trials/candidates.hpp"

#include "profiler/analysis/advice/advise.hpp"
#include "profiler/remedies/catalogue/catalogue.hpp"
#include "profiler/tuning/trials/applying.hpp"

namespace opscope::tuning {
namespace {

using remedies::RemedyClass;

Choices advised(const Profile& plain, Goal goal) {
  Choices choices;
  for (const Finding& finding : plain.trace.has_compute || plain.nesting.has_ops()
                                    ? advise(plain).findings
                                    : std::vector<Finding>()) {
    if (finding.saving_mb.has_value() != (goal == Goal::Memory)) continue;
    for (const remedies::Fix& fix : remedies::fixes_for(finding.changes, plain.trace.facts))
      choices.insert(choices.end(), fix.remedies.begin(), fix.remedies.end());
  }
  return choices;
}

std::vector<int64_t> amounts_to_try(const remedies::Remedy& remedy, const remedies::Workload& work,
                                    const Choices& advice, const TuneOptions& options) {
  const remedies::Action& action = *remedy.action;
  const bool is_asked_for = std::ranges::count(options.only, remedy.id) > 0;
  if (std::ranges::count(options.skipped, remedy.id) > 0 ||
      (!options.only.empty() && !is_asked_for))
    return {};
  const remedies::OwnSetting* own = remedies::own_setting(remedy.id, work.facts);
  const auto guess = options.goal == Goal::Memory ? action.worth_trying_for_memory
                     : own != nullptr && own->worth_trying != nullptr ? own->worth_trying
                                                                      : action.worth_trying;
  std::vector<int64_t> amounts = guess != nullptr ? guess(work) : std::vector<int64_t>();
  for (const Choice& choice : advice) {
    const bool is_new =
        action.most_amount > 0 ? std::ranges::count(amounts, choice.amount) == 0 : amounts.empty();
    if (choice.id == remedy.id && is_new)
      amounts.push_back(action.most_amount > 0 ? choice.amount : 0);
  }
  return amounts.empty() ? remedies::once_if(is_asked_for && action.most_amount == 0) : amounts;
}

}  // namespace

std::vector<Candidate> candidates_for(const ProgramTrials& trials, const TuneOptions& options,
                                      Tuning& tuning) {
  remedies::Workload work(trials.profile().trace);
  work.callers = trials.callers();
  const Choices advice = advised(trials.profile(), options.goal);
  std::vector<Candidate> candidates;
  for (const remedies::Remedy& remedy : remedies::all_remedies()) {
    const auto amounts =
        remedy.action ? amounts_to_try(remedy, work, advice, options) : std::vector<int64_t>();
    if (amounts.empty()) continue;
    const remedies::Action& action = *remedy.action;
    const std::string id(remedy.id);
    if (action.scope == remedies::Action::Scope::Runner &&
        !is_runner_command(options.trials.command)) {
      tuning.remedies.push_back({.choice = {id},
                                 .status = Status::NotApplicable,
                                 .reason = "the command itself must be `opscope run`"});
    } else if (action.remedy_class == RemedyClass::Approximate && !options.trials.similarity &&
               !(options.has_own_tolerance && action.may_meet_a_tolerance)) {
      tuning.remedies.push_back(
          {.choice = {id},
           .reason =
               "another precision changes the outputs, so it needs --similarity, such as 0.999"});
    } else {
      const bool has_switch = remedies::can_switch(id, work.facts, trials.reference().versions);
      const bool is_allowed = action.remedy_class != RemedyClass::Assuming ||
                              std::ranges::count(options.allowed, id) > 0;
      for (const int64_t amount : amounts)
        candidates.push_back({{id, amount}, has_switch && trials.can_race(), is_allowed});
    }
  }
  return candidates;
}

}  // namespace opscope::tuning
