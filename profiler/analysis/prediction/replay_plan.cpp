#include "profiler/analysis/prediction/replay_plan.hpp"

#include <algorithm>
#include <set>

#include "layouts/conversions.hpp"
#include "traces/frameworks/frameworks.hpp"

namespace opscope {
namespace {

ReplayScript::Part part_of_reorder(const Conversion& conversion, bool feeds_weights) {
  using Part = ReplayScript::Part;
  if (conversion.role == Role::Weights)
    return feeds_weights ? Part::WeightReorder : Part::OtherReorder;
  if (conversion.cause == Cause::RoundTrip) return Part::InnerReorder;
  if (conversion.cause == Cause::ModelIo || conversion.cause == Cause::LayoutBreak)
    return Part::BorderReorder;
  return Part::OtherReorder;
}

ReplayScript::Item replay_item(const Trace& trace, const Conversions& conversions,
                               const std::vector<uint32_t>& step, uint32_t event) {
  const Descriptor& descriptor = trace.descriptor(event);
  if (!descriptor.is_reorder) return {ReplayScript::Part::Compute, descriptor};
  const Conversion& conversion =
      *std::ranges::lower_bound(conversions.all, event, {}, &Conversion::event);
  const auto consumer = std::ranges::lower_bound(step, conversion.consumer);
  const bool consumer_is_in_step = consumer != step.end() && *consumer == conversion.consumer;
  const TensorDesc* weights =
      consumer_is_in_step ? trace.descriptor(*consumer).tensor("wei") : nullptr;
  const bool feeds_weights = weights != nullptr && descriptor.source() != nullptr &&
                             weights->dims == descriptor.source()->dims;
  return {part_of_reorder(conversion, feeds_weights), descriptor,
          static_cast<size_t>(consumer - step.begin())};
}

/// A log names no framework, but PyTorch asks for training convolutions even when it only infers.
bool seems_to_pack_on_every_call(const Facts& facts, const std::vector<ReplayScript::Item>& items,
                                 bool is_training) {
  if (facts.framework) return main_traits(facts).packs_on_every_call;
  if (is_training || facts.runtime == Runtime::ThreadPool) return false;
  return std::ranges::any_of(items, [](const ReplayScript::Item& item) {
    return item.descriptor.propagation == Propagation::ForwardTraining;
  });
}

/// An unknown count sets no limit of its own.
int replay_threads(const Facts& facts) {
  constexpr int64_t kMostThreads = 4096;
  return static_cast<int>(
      std::clamp<int64_t>(facts.threads.only().value_or(kMostThreads), 1, kMostThreads));
}

std::vector<Scenario> choose_scenarios(const Facts& recorded, const Facts& runner,
                                       bool is_training) {
  using Kind = Scenario::Kind;
  using Layouts = Scenario::Layouts;
  const int most_threads = replay_threads(runner);
  const int threads = std::min(replay_threads(recorded), most_threads);
  const bool can_pack = !is_training;  // training changes the weights in every step

  std::vector<Scenario> all{{Kind::AsRecorded, Layouts::Recorded, false, threads},
                            {Kind::ChannelsLast, Layouts::ChannelsLast, false, threads}};
  if (can_pack) all.push_back({Kind::WeightsPacked, Layouts::Recorded, true, threads});
  all.push_back({Kind::Blocked, Layouts::Preferred, can_pack, threads});
  if (can_pack) all.push_back({Kind::ChannelsLastPacked, Layouts::ChannelsLast, true, threads});
  for (const int other : std::set{threads / 2, std::min(2 * threads, most_threads), most_threads}) {
    if (other > 0 && other != threads)
      all.push_back({Kind::OtherThreadCount, Layouts::Recorded, false, other});
  }
  const Isa isa = runner.isa.only().value_or(Isa());
  if (isa.has_bf16) all.push_back({Kind::Bf16, Layouts::Preferred, can_pack, threads});
  if (isa.has_avx && can_pack) all.push_back({Kind::Int8, Layouts::Preferred, true, threads});
  return all;
}

}  // namespace

ReplayPlan plan_replay(const Profile& profile, const Facts& runner) {
  const Trace& trace = profile.trace;
  trace.require_primitives("whatif");
  ReplayPlan plan{.step = typical_step(profile), .recorded_on = trace.facts, .replayed_on = runner};
  const Conversions conversions(trace, profile.nesting, profile.steps);
  ReplayScript& script = plan.script;
  for (const uint32_t event : plan.step.executions)
    script.items.push_back(replay_item(trace, conversions, plan.step.executions, event));
  script.weights_follow_layout =
      seems_to_pack_on_every_call(trace.facts, script.items, conversions.is_training);
  script.scenarios = choose_scenarios(trace.facts, runner, conversions.is_training);
  return plan;
}

}  // namespace opscope
