#include "profiler/remedies/remedy.hpp"

#include <array>

namespace opscope::remedies {

Catalogue pytorch_remedies(), tensorflow_remedies(), runner_remedies(), general_remedies();

namespace {

const Remedy* choose(const Catalogue& catalogue, const Situation& situation) {
  for (const Remedy& remedy : catalogue.remedies) {
    if (remedy.makes == situation.change.kind &&
        (remedy.applies == nullptr || remedy.applies(situation)))
      return &remedy;
  }
  return nullptr;
}

/// From the first of the catalogues that has a remedy for each change.
Fix fix_from(std::initializer_list<Catalogue> catalogues, std::span<const Change> changes,
             const Facts& facts) {
  Fix fix;
  for (const Change& change : changes) {
    for (const Catalogue& catalogue : catalogues) {
      const Remedy* remedy = choose(catalogue, {change, facts});
      if (remedy == nullptr) continue;
      fix.remedies.push_back(remedy);
      fix.instructions.push_back(remedy->instructions({change, facts}));
      break;
    }
  }
  return fix;
}

}  // namespace

std::vector<Fix> fixes_for(std::span<const Change> changes, const Facts& facts) {
  const std::array frameworks{pytorch_remedies(), tensorflow_remedies(), runner_remedies()};
  const Catalogue general = general_remedies();
  std::vector<Fix> fixes;
  for (const Catalogue& own : frameworks) {
    if (facts.ran_on(own.framework)) return {fix_from({own, general}, changes, facts)};
    // A recording would have named its framework, and the runner is always recorded.
    if (facts.command || own.framework == Framework::Runner) continue;
    Fix fix = fix_from({own}, changes, facts);
    fix.framework = own.name;
    if (!fix.remedies.empty()) fixes.push_back(std::move(fix));
  }
  fixes.push_back(fix_from({general}, changes, facts));
  if (fixes.size() > 1) fixes.back().framework = general.name;
  return fixes;
}

}  // namespace opscope::remedies
