// The switches of opscope's own runner.

#include <fmt/core.h>

#include "profiler/remedies/remedy.hpp"

namespace opscope::remedies {

namespace {

Instructions fuse(const Situation& /*situation*/) { return {"run with", {"--fuse on"}}; }

bool does_not_fuse(const Situation& situation) { return situation.facts.fuse.text() != "on"; }

}  // namespace

Catalogue runner_remedies() {
  static constexpr Remedy kRemedies[]{
      {"runner-weights", Change::Kind::PackWeightsOnce,
       [](const Situation&) { return Instructions{"run with", {"--weights cached"}}; }},
      {"runner-weights", Change::Kind::PackWeightsForTheRightKernel,
       [](const Situation&) { return Instructions{"run with", {"--weights cached"}}; }},
      {"runner-propagate", Change::Kind::KeepLayoutBetweenOps,
       [](const Situation&) { return Instructions{"run with", {"--layout propagate"}}; }},
      {"runner-cache", Change::Kind::StopEmptyingCache,
       [](const Situation&) { return Instructions{"run with", {"--cache keep"}}; }},
      {"runner-cache", Change::Kind::KeepPrimitives,
       [](const Situation&) { return Instructions{"run with", {"--cache keep"}}; }},
      {"runner-fuse", Change::Kind::Fuse, fuse, does_not_fuse},
      {"runner-fuse", Change::Kind::SkipTranspose, fuse, does_not_fuse},
      {"runner-fuse", Change::Kind::KeepOneDataType, fuse, does_not_fuse},
      {"runner-no-reference-ops", Change::Kind::ReplaceLayoutBreaker,
       [](const Situation&) { return Instructions{"take the op out of --reference-ops."}; },
       [](const Situation& s) { return static_cast<bool>(s.facts.reference_ops); }},
      {"runner-plan", Change::Kind::ReplaceLayoutBreaker,
       [](const Situation&) {
         return Instructions{"let measurements choose the layouts, with", {"--layout auto"}};
       }},
      {"threads", Change::Kind::SetThreads,
       [](const Situation& s) {
         return Instructions{"run with", {fmt::format("--threads {}", s.change.amount)}};
       }},
      {"runner-cache", Change::Kind::RestoreCacheCapacity,
       [](const Situation&) { return Instructions{"run with", {"--cache keep"}}; }},
      {"runner-fallbacks", Change::Kind::LookOutsideOnednn,
       [](const Situation&) {
         return Instructions{
             "these ops run on reference kernels; see the report's Fallbacks line, --backend and "
             "--reference-ops."};
       },
       [](const Situation& s) {
         return s.facts.fallbacks || s.facts.reference_ops || s.facts.backend.text() != "onednn";
       }},
  };
  return {Framework::Runner, "opscope run", kRemedies};
}

}  // namespace opscope::remedies
