#include "profiler/remedies/remedy.hpp"

#include <fmt/core.h>

#include <array>

namespace opscope::remedies {

Catalogue pytorch_remedies(), tensorflow_remedies(), runner_remedies(), general_remedies(),
    own_code_remedies();

namespace {

std::array<Catalogue, 3> framework_catalogues() {
  return {pytorch_remedies(), tensorflow_remedies(), runner_remedies()};
}

bool applies_to(const Remedy& remedy, const Situation& situation) {
  return remedy.applies == nullptr || remedy.applies(situation);
}

/// From the first of the catalogues that has a remedy for each change.
Fix fix_from(std::initializer_list<Catalogue> catalogues, std::span<const Change> changes,
             const Facts& facts) {
  Fix fix;
  for (const Change& change : changes) {
    const size_t earlier = fix.remedies.size();
    for (const Catalogue& catalogue : catalogues) {
      if (fix.remedies.size() > earlier) break;
      for (const Remedy& remedy : catalogue.remedies) {
        const Choice choice{std::string(remedy.id), change.amount};
        if (remedy.makes != change.kind || !applies_to(remedy, {change, facts}) ||
            std::ranges::count(fix.remedies, choice) > 0)
          continue;
        if (fix.remedies.size() == earlier)
          fix.instructions.push_back(remedy.instructions({change, facts}));
        fix.remedies.push_back(choice);
      }
    }
  }
  return fix;
}

}  // namespace

std::vector<Fix> fixes_for(std::span<const Change> changes, const Facts& facts) {
  const Catalogue general = general_remedies(), own_code = own_code_remedies();
  std::vector<Fix> fixes;
  for (const Catalogue& own : framework_catalogues()) {
    if (facts.ran_on(own.framework)) {
      Fix fix = fix_from({own, general}, changes, facts);
      if (fix.instructions.empty())
        fix.instructions.push_back(
            {fmt::format("opscope knows of none for this in {}.", own.name)});
      return {fix};
    }
    // A recording would have named its framework, and the runner is always recorded.
    if (facts.command || own.framework == Framework::Runner) continue;
    Fix fix = fix_from({own}, changes, facts);
    fix.framework = own.name;
    if (!fix.remedies.empty()) fixes.push_back(std::move(fix));
  }
  Fix last = fix_from({own_code, general}, changes, facts);
  if (!fixes.empty()) last.framework = own_code.name;
  if (last.instructions.empty()) last.instructions.push_back({"opscope knows of none for this."});
  fixes.push_back(std::move(last));
  return fixes;
}

Instructions permanent_fix(const Choice& choice, LayerKind layer, const Facts& facts) {
  std::vector<Catalogue> catalogues;
  for (const Catalogue& own : framework_catalogues()) {
    if (facts.ran_on(own.framework)) catalogues.push_back(own);
  }
  catalogues.push_back(general_remedies());
  // A job can hold a framework beside its main one.
  for (const Catalogue& other : framework_catalogues()) catalogues.push_back(other);
  for (const Catalogue& catalogue : catalogues) {
    const auto remedy = std::ranges::find(catalogue.remedies, choice.id, &Remedy::id);
    if (remedy != catalogue.remedies.end())
      return remedy->instructions(
          {{.kind = remedy->makes, .amount = choice.amount, .layer = layer}, facts});
  }
  return {};
}

}  // namespace opscope::remedies
