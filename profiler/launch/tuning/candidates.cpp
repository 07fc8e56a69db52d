#include "profiler/launch/tuning/candidates.hpp"

#include "profiler/analysis/advice/advise.hpp"

namespace opscope::launch {

std::vector<remedies::Choice> candidates_for(const Profile& run, const remedies::Workload& plain) {
  using remedies::Choice;
  std::vector<Choice> candidates;
  const auto add = [&](const Choice& choice) {
    if (std::ranges::count(candidates, choice.id, &Choice::id) == 0) candidates.push_back(choice);
  };
  const Advice advice = run.trace.has_compute ? advise(run) : Advice();
  for (const Finding& finding : advice.findings) {
    if (finding.saving_mb) continue;
    for (const remedies::Fix& fix : remedies::fixes_for(finding.changes, run.trace.facts)) {
      for (const Choice& choice : fix.remedies) {
        // Compiling is slow to try and to start, so it has to beat the others' sum.
        const remedies::Automatic* remedy = remedies::find_automatic(choice.id);
        if (remedy != nullptr && !remedy->compiles) add(choice);
      }
    }
  }
  for (const remedies::Automatic& remedy : remedies::automatic_remedies()) {
    if (const auto amount = remedy.guess != nullptr ? remedy.guess(plain) : std::nullopt)
      add({std::string(remedy.id), *amount});
  }
  return candidates;
}

}  // namespace opscope::launch
