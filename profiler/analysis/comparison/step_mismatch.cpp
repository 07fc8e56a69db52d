#include "profiler/analysis/comparison/step_mismatch.hpp"

#include <algorithm>

#include "traces/frameworks/op_work.hpp"
#include "traces/model/problem_shape.hpp"
#include "traces/steps/signatures.hpp"

namespace opscope::comparison {
namespace {

/// Between steps of one size and steps that hold two of those.
constexpr double kOtherUnitFactor = 1.5;

using AmountsByName = std::map<std::string_view, double>;

/// The network's own arithmetic in a mean steady step, by op name and by primitive kind.
AmountsByName arithmetic_per_step(const Profile& run) {
  const Trace& trace = run.trace;
  const Signatures signatures(trace);
  AmountsByName calls;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (!run.steps.is_steady(event) || signatures.significance(event) != Significance::Structural)
      continue;
    if (trace.events.kind[event] == EventKind::Execution) {
      ++calls[trace.descriptor(event).kind.text];
    } else if (run.nesting.is_unit(event)) {
      ++calls[trace.label(event).name];
    }
  }
  for (auto& [name, count] : calls) count /= run.steps.steady_count();
  return calls;
}

/// Its arithmetic, or else the elements of its first input.
std::optional<double> size_of(const Label& op) {
  if (const auto work = work_of(op); work && work->flops) return work->flops;
  const bool computes = op.op_class() == OpClass::Convolution || op.op_class() == OpClass::Product;
  return computes && !op.inputs.tensors.empty()
             ? std::optional(element_count(op.inputs.tensors[0].dims))
             : std::nullopt;
}

/// The size of a mean steady op by name, or of a mean execution by kind, where that is known.
AmountsByName size_per_call(const Profile& run, EventKind kind) {
  const Trace& trace = run.trace;
  const bool of_ops = kind == EventKind::Op;
  std::vector<double> counts(of_ops ? trace.labels.size() : trace.descriptors.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (trace.events.kind[event] == kind && run.steps.is_steady(event))
      ++counts[trace.events.subject[event]];
  }
  AmountsByName sizes, calls;
  for (size_t i = 0; i < counts.size(); ++i) {
    const std::optional<double> each =
        of_ops ? size_of(trace.labels[i]) : trace.descriptors[i].flops();
    if (each.value_or(0) * counts[i] <= 0) continue;
    const std::string& name = of_ops ? trace.labels[i].name : trace.descriptors[i].kind.text;
    sizes[name] += *each * counts[i];
    calls[name] += counts[i];
  }
  for (auto& [name, sum] : sizes) sum /= calls[name];
  return sizes;
}

/// Fusion changes some ops, and another unit of work changes all.
std::optional<double> typical_ratio(const AmountsByName& first, const AmountsByName& second) {
  std::vector<double> ratios;
  for (const auto& [name, count] : first) {
    if (const auto other = second.find(name); other != second.end())
      ratios.push_back(other->second / count);
  }
  if (ratios.empty()) return std::nullopt;
  // Of two middle values the one nearer to 1 counts, whichever run comes first.
  std::ranges::sort(ratios);
  return std::clamp(1.0, ratios[(ratios.size() - 1) / 2], ratios[ratios.size() / 2]);
}

std::optional<double> size_ratio(const Profile& first, const Profile& second) {
  // Less padding makes a call smaller too, but it still answers as many inputs.
  const auto before = mean_input(first.trace), after = mean_input(second.trace);
  if (before && after) return after->batch / before->batch;
  for (const EventKind kind : {EventKind::Op, EventKind::Execution}) {
    if (const auto ratio = typical_ratio(size_per_call(first, kind), size_per_call(second, kind)))
      return ratio;
  }
  return std::nullopt;
}

double factor_of(double ratio) { return std::max(ratio, 1 / ratio); }

/// Whether a step has grown by this ratio, while the steps have become fewer, or the reverse.
bool is_traded_for_count(double ratio, const Steps& first, const Steps& second) {
  const Steps& larger = ratio > 1 ? second : first;
  const Steps& smaller = ratio > 1 ? first : second;
  return factor_of(ratio) >= kOtherUnitFactor &&
         smaller.count() >= kOtherUnitFactor * larger.count();
}

}  // namespace

std::optional<InputSize> mean_input(const Trace& trace) {
  InputSize sum;
  double calls = 0;
  for (const CallCounts& call : trace.activity.calls) {
    sum = {sum.batch + static_cast<double>(call.rows),
           sum.tokens + static_cast<double>(call.length)};
    calls += call.rows > 0 ? 1 : 0;
  }
  return calls > 0 ? std::optional(InputSize{sum.batch / calls, sum.tokens / calls}) : std::nullopt;
}

std::optional<StepMismatch> find_step_mismatch(const std::vector<const Profile*>& runs) {
  const Steps& first = runs.front()->steps;
  const AmountsByName first_calls = arithmetic_per_step(*runs.front());
  for (size_t i = 1; i < runs.size(); ++i) {
    const Steps& second = runs[i]->steps;
    const double ratio = typical_ratio(first_calls, arithmetic_per_step(*runs[i])).value_or(1);
    // As many steps, found the same way, are those of a model that has grown or shrunk.
    if (is_traded_for_count(ratio, first, second) ||
        (factor_of(ratio) >= kOtherUnitFactor && first.source() != second.source()))
      return StepMismatch{first.count(), second.count(), factor_of(ratio)};
    if (first.count() == second.count()) continue;
    if (const double size = size_ratio(*runs.front(), *runs[i]).value_or(1);
        is_traded_for_count(size, first, second))
      return StepMismatch{first.count(), second.count(), factor_of(size), true};
  }
  return std::nullopt;
}

bool may_differ_in_batch(const Profile& first, const Profile& second) {
  return is_traded_for_count(second.steps.mean_steady_ms() / first.steps.mean_steady_ms(),
                             first.steps, second.steps) &&
         !size_ratio(first, second);
}

}  // namespace opscope::comparison
