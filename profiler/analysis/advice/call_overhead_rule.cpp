// Work that is done for every call of a model, and need be done only once.

#include <fmt/core.h>

#include <algorithm>

#include "profiler/analysis/advice/rules.hpp"
#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

constexpr double kLeastOverhead = 0.1;  // of the time

double arithmetic_ms(const Analysis& analysis) {
  double ms = 0;
  analysis.for_each_op([&](uint32_t op) {
    const OpClass op_class = analysis.trace.label(op).op_class();
    if (op_class == OpClass::Product || op_class == OpClass::Convolution)
      ms += analysis.trace.events.duration_ms[op];
  });
  return ms;
}

std::optional<Finding> input_pipelines(Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const uint32_t steps = analysis.profile.steps.steady_count();
  std::vector<uint32_t> pipeline;
  for (uint32_t event = 0; steps > 0 && event < trace.events.size(); ++event) {
    if (analysis.profile.nesting.op(event) != event || !analysis.is_open(event)) continue;
    if (trace.label(event).op_class() == OpClass::InputSetup) pipeline.push_back(event);
  }
  // One pipeline for many batches is as it should be.
  if (pipeline.size() < steps) return std::nullopt;
  Claim claim;
  for (const uint32_t event : pipeline) analysis.take(claim, event);
  if (claim.events == 0 || claim.saving_ms + analysis.whole_ms() - analysis.spent.busy_ms <
                               kLeastOverhead * analysis.whole_ms())
    return std::nullopt;
  // The Python that builds the pipeline goes with it.
  const double outside_ops_ms = std::max(analysis.whole_ms() - analysis.spent.busy_ms, 0.0);
  analysis.explain_outside(claim.saving_ms + outside_ops_ms);
  return saving_between(
      claim.saving_ms, analysis.whole_ms() - arithmetic_ms(analysis),
      {.where = analysis.where(claim),
       .evidence =
           fmt::format("Each call of the model builds an input pipeline of its own. Those ops take "
                       "{} of the time, and {} more goes to the Python around all ops.",
                       format_percent(claim.saving_ms / analysis.whole_ms()),
                       format_percent(outside_ops_ms / analysis.whole_ms())),
       .changes = {{Change::Kind::SkipInputPipeline}}});
}

std::optional<Finding> repeated_setups(Analysis& analysis) {
  constexpr int64_t kFewest = 3;
  const Trace& trace = analysis.trace;
  if (std::ranges::none_of(trace.labels, sets_up_a_model, &Label::op_class)) return std::nullopt;
  Ranking setups;
  std::vector<uint32_t> inside;
  std::vector<int64_t> until_ns(trace.processes.size());
  std::vector<bool> has_called(trace.processes.size());
  int64_t count = 0;
  double ms = 0, tracing_ms = 0;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const EventKind kind = trace.events.kind[event];
    int64_t& setup_end_ns = until_ns[trace.process_of(event)];
    if (trace.events.start_ns[event] < setup_end_ns) {
      if (is_work(kind)) inside.push_back(event);
    } else if (kind == EventKind::Call) {
      has_called[trace.process_of(event)] = true;
    } else if (kind == EventKind::Range && sets_up_a_model(trace.label(event).op_class()) &&
               has_called[trace.process_of(event)] &&
               analysis.scope.holds(analysis.profile, event)) {
      const double own_ms = trace.events.duration_ms[event];
      setup_end_ns = trace.events.end_ns(event);
      setups.add(trace.label(event).name, own_ms);
      ++count;
      ms += own_ms;
      tracing_ms += trace.label(event).op_class() == OpClass::GraphTracing ? own_ms : 0;
    }
  }
  ms = std::min(ms, analysis.whole_ms());
  if (count < kFewest || ms < kLeastOverhead * analysis.whole_ms()) return std::nullopt;
  // A fresh model's first call also packs its weights and creates its primitives.
  for (const Conversion& conversion : analysis.conversions.all) {
    if (conversion.role == Role::Weights) inside.push_back(conversion.event);
  }
  Claim claim;
  for (const uint32_t event : inside) analysis.take(claim, event);
  const double most_ms = analysis.whole_ms() - arithmetic_ms(analysis);
  analysis.explain_outside(most_ms);
  const bool traces = 2 * tracing_ms > ms;
  // Only a set-up in every step is surely of the same model.
  return saving_between(
      count + 1 >= analysis.profile.steps.steady_count() && analysis.scope.steady_only ? ms : 0,
      std::max(ms, most_ms),
      {.where = setups.top(),
       .evidence = fmt::format(
           "The program {} {} after its first call, which takes {} of the time. The next call is "
           "then slow too.",
           traces ? "traces a function" : "loads or compiles a model",
           counted(static_cast<uint64_t>(count), "time"), format_percent(ms / analysis.whole_ms())),
       .changes = {{traces ? Change::Kind::StopRetracing : Change::Kind::SetUpModelOnce}}});
}

}  // namespace

std::optional<Finding> call_overhead(Analysis& analysis) {
  auto finding = input_pipelines(analysis);
  return finding ? finding : repeated_setups(analysis);
}

}  // namespace opscope::advice
