// Faults in the framework and the process around oneDNN.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "profiler/analysis/advice/rules.hpp"
#include "profiler/analysis/common/step_coverage.hpp"
#include "profiler/analysis/layouts/framework_conversions.hpp"
#include "traces/frameworks/frameworks.hpp"
#include "traces/support/quantities.hpp"
#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

/// Of the time. Each of these fixes changes the program, which a smaller share would not repay.
constexpr double kNotableShare = 0.05;

Ranked faulting_ops(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  Ranking ranking;
  for (uint32_t event = 0; event < trace.events.usage.size(); ++event) {
    const Usage* usage = trace.usage(event);
    if (usage != nullptr && usage->page_faults > 0 && analysis.profile.nesting.op(event) == event &&
        analysis.scope.holds(analysis.profile, event))
      ranking.add(analysis.with_source(trace.label(event).name, event),
                  static_cast<double>(usage->page_faults));
  }
  return ranking.empty() ? Ranked{{"the whole step"}} : ranking.top();
}

}  // namespace

std::optional<Finding> page_faults(Analysis& analysis) {
  constexpr double kFewestFaults = 200;
  // A fault takes a few microseconds, so system time beyond this is spent on something else.
  constexpr double kLongestFaultMs = 0.01;
  const ResourceUse& use = analysis.resources;
  if (!use.page_faults || !use.system_ms || *use.page_faults < kFewestFaults) return std::nullopt;
  const double step_ms = std::min({*use.system_ms, *use.page_faults * kLongestFaultMs,
                                   analysis.profile.steps.mean_steady_ms()});
  const double saving_ms = step_ms * analysis.profile.steps.steady_count();
  if (saving_ms < kNotableShare * analysis.whole_ms()) return std::nullopt;
  // Only faults on memory that was given back can be spared, and the threads take theirs side by
  // side.
  const Facts& facts = analysis.trace.facts;
  const bool takes_new_memory =
      analysis.spent.primitives.misses > 0 || main_traits(facts).caches_by_shape;
  const double surely_ms =
      takes_new_memory
          ? 0
          : std::min(step_ms, *use.page_faults * facts.page_fault_us.only().value_or(0) / 1000) /
                usable_cpus(facts).value_or(1);
  const double likely_ms = facts.page_fault_us ? (surely_ms + step_ms) / 2 : step_ms;
  analysis.take_page_faults(likely_ms);
  return Finding{
      .saving_ms = likely_ms * analysis.profile.steps.steady_count(),
      .range = {{surely_ms * analysis.profile.steps.steady_count(), saving_ms}},
      .where = faulting_ops(analysis),
      .evidence = fmt::format(
          "{} page faults and {} of system time a step. Memory that a step "
          "frees goes back to the kernel, and the next step faults it in again.",
          with_thousands(std::llround(*use.page_faults)), format_duration(*use.system_ms)),
      .caveat = measured_memory(analysis.trace)
                    ? "The other findings' savings leave this time out."
                    : "The other findings' savings are each cut by the same share, since only "
                      "`record --memory` shows where the faults fell.",
      .changes = {{Change::Kind::KeepPages}}};
}

std::optional<Finding> cpu_throttled(Analysis& analysis) {
  const Steps& steps = analysis.profile.steps;
  const auto quota = analysis.trace.facts.cpu_quota.only();
  const auto throttled_ms = analysis.resources.throttled_ms;
  if (!throttled_ms || *throttled_ms <= kNotableShare * steps.mean_steady_ms()) return std::nullopt;
  // The kernel sums the stops over the CPUs, and they stop together.
  const double threads = std::max<double>(analysis.trace.facts.threads.only().value_or(1), 1);
  analysis.take_stops(std::min(*throttled_ms / threads, steps.mean_steady_ms()));
  return Finding{
      .saving_ms = std::min(*throttled_ms, steps.mean_steady_ms()) * steps.steady_count(),
      .basis = kUpperBound,
      .where = {{"the whole step"}},
      .evidence =
          fmt::format("A CPU quota{} stopped the program for {} a step, summed over the "
                      "CPUs. The other findings' savings leave that time out.",
                      quota ? fmt::format(" of {:g} CPU{}", *quota, *quota == 1 ? "" : "s") : "",
                      format_duration(*throttled_ms)),
      .changes = {{Change::Kind::RaiseCpuQuota}}};
}

std::optional<Finding> conversions_by_framework(Analysis& analysis) {
  const Events& events = analysis.trace.events;
  const auto conversions = framework_conversions(analysis.trace);
  Claim claim;
  for (uint32_t event = 0; !conversions.empty() && event < events.size(); ++event) {
    if (events.kind[event] != EventKind::Op || !conversions[events.subject[event]]) continue;
    // A copy inside a convolution or the like is not the program's to remove.
    const uint32_t op = analysis.profile.nesting.op(event);
    if (analysis.trace.label(op).op_class() == OpClass::Utility && analysis.is_open(op))
      analysis.take(claim, event);
  }
  if (claim.events == 0 || claim.saving_ms < kNotableShare * analysis.whole_ms())
    return std::nullopt;
  analysis.explain_outside(claim.saving_ms);
  return Finding{.saving_ms = claim.saving_ms,
                 .basis = kGross,
                 .where = analysis.where(claim),
                 .evidence = fmt::format("{} from one layout to another, made by the framework.",
                                         analysis.how_many(claim.events, "copy", "copies")),
                 .changes = {{Change::Kind::DropLayoutCopies}},
                 .rows = ConversionRows{}};
}

std::optional<Finding> eager_overhead(Analysis& analysis) {
  constexpr double kLeastShare = 0.2;
  const auto coverage = step_coverage(analysis.profile);
  if (!coverage || coverage->between_eager_ops_ms <= kLeastShare * coverage->all_ms())
    return std::nullopt;
  const double saving_ms = coverage->between_eager_ops_ms * analysis.profile.steps.steady_count();
  analysis.explain_outside(saving_ms);
  return Finding{
      .saving_ms = saving_ms,
      .beside_ms = analysis.spent.busy_ms - analysis.spent.primitives.exec_ms.value(),
      .basis = kGross,
      .where = {{"between the ops"}},
      .evidence = fmt::format("{} of a step goes to Python and the framework, on the way between "
                              "{} that are started one by one.",
                              format_percent(coverage->between_eager_ops_ms / coverage->all_ms()),
                              counted(static_cast<uint64_t>(std::llround(coverage->ops)), "op")),
      .changes = {{.kind = Change::Kind::RunAsGraph}}};
}

std::optional<Finding> input_wait(Analysis& analysis) {
  const Trace& trace = analysis.trace;
  if (std::ranges::count(trace.labels, OpClass::InputWait, &Label::op_class) == 0)
    return std::nullopt;
  Claim claim;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (trace.events.kind[event] != EventKind::Range ||
        trace.label(event).op_class() != OpClass::InputWait)
      continue;
    // The call that finds no batch left waits for the workers to end, and outlasts the last step.
    const Step* step = analysis.profile.steps.of(event);
    if (step == nullptr || trace.events.end_ns(event) <= step->end_ns) analysis.take(claim, event);
  }
  if (claim.events == 0 || claim.saving_ms < 2 * kNotableShare * analysis.whole_ms())
    return std::nullopt;
  analysis.explain_outside(claim.saving_ms);
  return Finding{.saving_ms = claim.saving_ms,
                 .basis = kUpperBound,
                 .where = {{"the data loader"}},
                 .evidence = fmt::format("The model stands idle for {} of the time, while its next "
                                         "batch is loaded.",
                                         format_percent(claim.saving_ms / analysis.whole_ms())),
                 .changes = {{Change::Kind::LoadInputsInParallel}}};
}

}  // namespace opscope::advice
