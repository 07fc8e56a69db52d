// Work that a request does not need.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "profiler/analysis/advice/rules.hpp"
#include "profiler/analysis/common/step_coverage.hpp"
#include "traces/model/problem_shape.hpp"
#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

std::span<const CallCounts> counted_calls(const Analysis& analysis) {
  return during(analysis.trace.activity.calls, span_of(analysis.profile, analysis.scope));
}

/// What autograd keeps of a step, less the two largest tensors, which would live anyway.
std::optional<double> kept_for_backward_mb(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const uint32_t steps = analysis.profile.steps.steady_count();
  if (!trace.has_op_inputs() || steps == 0) return std::nullopt;
  double bytes = 0, largest = 0;
  const Label* previous = nullptr;
  analysis.for_each_op([&](uint32_t op) {
    const Label& label = trace.label(op);
    const OpClass kind = label.op_class();
    if (label.inputs.tensors.empty() ||
        (kind != OpClass::Convolution && kind != OpClass::Product &&
         kind != OpClass::BatchNormalization && kind != OpClass::Normalization))
      return;
    // Attention's projections share their input.
    if (std::exchange(previous, &label) == &label && kind == OpClass::Product) return;
    const OpInput& input = label.inputs.tensors[0];
    const double own = element_count(input.dims) * type_size(input.type).value_or(0);
    bytes += own;
    largest = std::max(largest, own);
  });
  const double mb = to_mb(bytes / steps - 2 * largest);
  return mb >= 1 ? std::optional(mb) : std::nullopt;
}

/// A function's first call begins with its tracing, ahead of the first step.
double tracing_ahead_ms(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const auto& steps = analysis.profile.steps.all();
  if (analysis.profile.steps.steady_count() == 0 ||
      std::ranges::count(trace.labels, OpClass::GraphTracing, &Label::op_class) == 0)
    return 0;
  double ms = 0;
  int64_t until_ns = INT64_MIN;
  for (uint32_t event = 0;
       event < trace.events.size() && trace.events.start_ns[event] < steps[0].start_ns; ++event) {
    if (trace.events.kind[event] != EventKind::Range ||
        trace.label(event).op_class() != OpClass::GraphTracing ||
        trace.events.start_ns[event] < until_ns)
      continue;
    until_ns = std::min(trace.events.end_ns(event), steps[0].start_ns);
    ms += to_ms(until_ns - trace.events.start_ns[event]);
  }
  return ms;
}

}  // namespace

std::optional<Finding> padded_inputs(Analysis& analysis) {
  constexpr double kLeastShare = 0.4;
  double tokens = 0, padding = 0, to_longest = 0, attended = 0, attended_to_longest = 0;
  for (const CallCounts& call : counted_calls(analysis)) {
    const auto rows = static_cast<double>(call.rows), length = static_cast<double>(call.length),
               longest = static_cast<double>(call.longest);
    tokens += rows * length;
    padding += static_cast<double>(call.padding);
    to_longest += rows * longest;
    attended += rows * length * length;
    attended_to_longest += rows * longest * longest;
  }
  if (padding <= kLeastShare * tokens) return std::nullopt;
  const double ops_ms = analysis.spent.busy_ms, beyond_longest = 1 - to_longest / tokens;
  const std::string counts =
      fmt::format("{} of the tokens are padding, and a mask spares none of their arithmetic.",
                  format_percent(padding / tokens));
  if (2 * beyond_longest < padding / tokens) {
    return saving_between(0, ops_ms * padding / tokens,
                          {.where = {{"the model's input"}},
                           .evidence = counts + " Texts of very different lengths share a batch.",
                           .changes = {{Change::Kind::BatchByLength}}});
  }
  // Shorter inputs make less efficient products, and attention grows with the square of the length.
  const double left = 1 - beyond_longest;
  return saving_between(
      ops_ms * (1 - std::sqrt(left)), analysis.whole_ms() * (1 - attended_to_longest / attended),
      {.where = {{"the model's input"}},
       .evidence = fmt::format("{} {} lie beyond the longest text of their batch.", counts,
                               format_percent(beyond_longest)),
       .changes = {{Change::Kind::PadToLongest}}});
}

std::optional<Finding> unused_gradients(Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const uint32_t steps = analysis.profile.steps.steady_count();
  int64_t nodes = 0;
  for (const CallCounts& call : counted_calls(analysis)) nodes += call.autograd_nodes;
  if (steps == 0 || nodes < steps || analysis.conversions.is_training ||
      std::ranges::any_of(trace.labels, &Label::backward))
    return std::nullopt;
  // The tensors that are kept take new memory on every step, and the nodes are made between ops.
  const auto coverage = step_coverage(analysis.profile);
  const double faults_ms = analysis.resources.page_faults.value_or(0) *
                           trace.facts.page_fault_us.only().value_or(0) / 1000;
  const double memory_ms = std::max(analysis.resources.system_ms.value_or(0), faults_ms);
  const auto kept_mb = kept_for_backward_mb(analysis);
  const double traffic_ms =
      kept_mb.value_or(0) * 2 / trace.facts.peak_gb_per_s.only().value_or(HUGE_VAL);
  const double own_ms = traffic_ms + (coverage ? coverage->between_ops_ms : 0);
  Finding finding = saving_between(
      0, steps * (memory_ms + own_ms),
      {.where = {{"the model's calls"}},
       .evidence = fmt::format("The model records {} for a backward pass that never comes, and "
                               "keeps its activations for it.",
                               analysis.how_many(nodes, "autograd node")),
       .caveat = trace.has_op_inputs() ? "" : "`record --shapes` tells how much memory that takes.",
       .changes = {{Change::Kind::SkipGradients}}});
  // The faults are ranked under their own finding.
  finding.saving_ms = steps * own_ms / 2;
  finding.saving_mb = kept_mb;
  return finding;
}

std::optional<Finding> slow_start(Analysis& analysis) {
  constexpr double kShortestMs = 1000, kDwarfs = 20;
  const Trace& trace = analysis.trace;
  const Steps& steps = analysis.profile.steps;
  const double tracing_ms = tracing_ahead_ms(analysis);
  double warmup_ms = tracing_ms;
  for (const Step& step : steps.all()) {
    if (!step.steady && !step.unfinished && step.lane == 0 && steps.steady_count() > 0)
      warmup_ms += (trace.has_clock ? step.wall_ms() : step.busy_ms) - steps.mean_steady_ms();
  }
  Ranking creations;
  double create_ms = 0, longest_ms = 0, rest_ms = steps.steady_count() * steps.mean_steady_ms();
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const double ms = trace.events.duration_ms[event];
    if (steps.steady_count() == 0 && trace.events.kind[event] == EventKind::Execution)
      rest_ms += ms;
    if (trace.events.kind[event] != EventKind::Creation || steps.is_steady(event)) continue;
    create_ms += ms;
    longest_ms = std::max(longest_ms, ms);
    if (ms >= 1)
      creations.add(
          fmt::format("{} {}", trace.descriptor(event).kind.text, trace.descriptor(event).shape),
          ms);
  }
  const double ms = std::max(warmup_ms, create_ms);
  if (ms < std::max({kShortestMs, kDwarfs * steps.mean_steady_ms(), rest_ms})) return std::nullopt;
  const bool is_creation = 2 * create_ms >= ms, is_one = 2 * longest_ms >= ms;
  const bool compiles =
      4 * tracing_ms > ms ||
      std::ranges::count(trace.labels, OpClass::CompiledRegion, &Label::op_class) > 0;
  const std::string steady =
      steps.steady_count() > 0
          ? fmt::format(" A steady step takes {}.", format_duration(steps.mean_steady_ms()))
          : "";
  return Finding{
      .once_ms = ms,
      .where = is_creation ? creations.top(is_one ? 1 : 3) : Ranked{{"the warm-up"}},
      .evidence =
          (is_one ? fmt::format("Creating one primitive takes {}.", format_duration(longest_ms))
           : is_creation ? fmt::format("Creating primitives takes {}.", format_duration(create_ms))
                         : fmt::format("The warm-up takes {} more than as many steady steps{}.",
                                       format_duration(warmup_ms),
                                       compiles ? ", and compiles the model" : "")) +
          steady,
      .caveat = is_creation || compiles ? ""
                : trace.activity.frames.empty()
                    ? "`record --stacks` would name its functions."
                    : "`report --steps 0 --by function` names its functions.",
      .changes = {{is_one ? Change::Kind::ReportSlowCreation : Change::Kind::StartAhead}},
      .rows = is_creation ? FindingRows(MissRows()) : FindingRows()};
}

}  // namespace opscope::advice
