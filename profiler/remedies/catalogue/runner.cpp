// The switches of opscope's own runner.

#include "profiler/remedies/catalogue/remedy.hpp"

namespace opscope::remedies {
namespace {

Settings runner_switch(std::string_view option, const char* value) {
  return {.runner_option = option, .runner_value = value};
}

bool does_not_fuse(const Situation& situation) { return situation.facts.fuse.text() != "on"; }

std::vector<Remedy> runner_list() {
  using Kind = Change::Kind;
  constexpr Audience kRunner = Audience::Runner;
  constexpr auto kScope = Action::Scope::Runner;
  return {
      {"runner-weights",
       {{kRunner, Kind::PackWeightsOnce}, {kRunner, Kind::PackWeightsForTheRightKernel}},
       Action{.does = "reorder the weights once",
              .scope = kScope,
              .settings = [](int64_t) { return runner_switch("weights", "cached"); }}},
      {"runner-propagate",
       {{kRunner, Kind::KeepLayoutBetweenOps}},
       Action{.does = "keep each kernel's layout for the next",
              .scope = kScope,
              .settings = [](int64_t) { return runner_switch("layout", "propagate"); },
              .slot = Action::Slot::RunnerLayout}},
      {"runner-cache",
       {{kRunner, Kind::StopEmptyingCache},
        {kRunner, Kind::KeepPrimitives},
        {kRunner, Kind::RestoreCacheCapacity}},
       Action{.does = "keep the primitives",
              .scope = kScope,
              .settings = [](int64_t) { return runner_switch("cache", "keep"); }}},
      {"runner-fuse",
       {{kRunner, Kind::Fuse, does_not_fuse},
        {kRunner, Kind::SkipTranspose, does_not_fuse},
        {kRunner, Kind::KeepOneDataType, does_not_fuse}},
       Action{.does = "fuse ops into the convolution or product before them",
              .scope = kScope,
              .settings = [](int64_t) { return runner_switch("fuse", "on"); }}},
      {"runner-no-reference-ops",
       {{kRunner, Kind::ReplaceLayoutBreaker,
         [](const Situation& s) { return static_cast<bool>(s.facts.reference_ops); }}},
       Action{.does = "take the op out of --reference-ops",
              .scope = kScope,
              .settings = [](int64_t) { return runner_switch("reference-ops", ""); }}},
      {"runner-plan",
       {{kRunner, Kind::ReplaceLayoutBreaker}},
       Action{.does = "let measurements choose the layouts",
              .scope = kScope,
              .settings = [](int64_t) { return runner_switch("layout", "auto"); },
              .worth_trying =
                  [](const Workload& w) {
                    return once_if(w.facts.layout == RunnerLayout::Fixed && !w.is_training);
                  },
              .slot = Action::Slot::RunnerLayout}},
      {"record-in-framework",
       {told(kRunner, Change::Kind::RecordInFramework,
             "for those ops' real cost, use `opscope record` on a program that runs this model in "
             "its framework.")}},
      {"runner-fallbacks",
       {told(kRunner, Kind::LookOutsideOnednn,
             "these ops run on reference kernels; see the report's Fallbacks line, --backend "
             "and --reference-ops.",
             [](const Situation& s) {
               return s.facts.fallbacks || s.facts.reference_ops ||
                      s.facts.backend.text() != "onednn";
             })}}};
}

}  // namespace

FrameworkRemedies runner_remedies() { return {Framework::Runner, Audience::Runner, runner_list()}; }

}  // namespace opscope::remedies
