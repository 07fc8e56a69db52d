// Time outside oneDNN that no other finding explains.

#include <fmt/core.h>

#include "profiler/analysis/advice/rules.hpp"
#include "profiler/analysis/common/functions.hpp"
#include "profiler/analysis/common/step_coverage.hpp"
#include "traces/frameworks/frameworks.hpp"
#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

/// The ops that ran no primitive, or else the gaps by the primitive before them.
Ranking time_off_onednn(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const Nesting& nesting = analysis.profile.nesting;
  std::vector<double> by_label(trace.labels.size(), 0);
  std::vector<double> by_descriptor(trace.descriptors.size(), 0);
  uint32_t previous = kNone;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (!analysis.is_in_model_process(event) || !analysis.scope.holds(analysis.profile, event))
      continue;
    const uint32_t op = nesting.op(event);
    const bool primitive = is_primitive(trace.events.kind[event]);
    if (op == event || (op != kNone && primitive)) {
      by_label[trace.events.subject[op]] += (primitive ? -1 : 1) * trace.events.duration_ms[event];
    }
    if (!primitive || nesting.has_ops()) continue;
    if (previous != kNone)
      by_descriptor[trace.events.subject[previous]] +=
          to_ms(trace.events.start_ns[event] - trace.events.end_ns(previous));
    previous = event;
  }
  Ranking ranking;
  double in_ops_ms = 0;
  for (size_t i = 0; i < by_label.size(); ++i) {
    if (by_label[i] > 0) ranking.add(trace.labels[i].name, by_label[i]);
    in_ops_ms += by_label[i];
  }
  const double between_ops_ms =
      analysis.spent.outside_ms.value_or(0) - in_ops_ms - analysis.idle_ms();
  if (nesting.has_ops() && between_ops_ms > 0) ranking.add("(between ops)", between_ops_ms);
  for (size_t i = 0; i < by_descriptor.size(); ++i) {
    if (by_descriptor[i] > 0)
      ranking.add(
          fmt::format("after {} {}", trace.descriptors[i].kind.text, trace.descriptors[i].shape),
          by_descriptor[i]);
  }
  return ranking;
}

/// The share of the time in such ops, where they ran no primitive.
double share_without_primitives(const Analysis& analysis, bool (*is_chosen)(const Label&)) {
  const Trace& trace = analysis.trace;
  std::map<uint32_t, double> ms_by_op;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const uint32_t op = analysis.profile.nesting.op(event);
    if (op == event && is_chosen(trace.label(op)) && analysis.scope.holds(analysis.profile, op))
      ms_by_op[op] = trace.events.duration_ms[op];
    if (is_primitive(trace.events.kind[event])) ms_by_op.erase(op);
  }
  double ms = 0;
  for (const auto& [op, own_ms] : ms_by_op) ms += own_ms;
  return ms / analysis.whole_ms();
}

struct OutsideCause {
  std::string evidence;
  Change::Kind change = Change::Kind::LookOutsideOnednn;
};

/// Empty if other findings have named the cause.
std::optional<OutsideCause> cause_of_outside_time(const Analysis& analysis, double outside_ms) {
  constexpr double kMuch = 0.3;
  if (analysis.profile.phases.repeats_the_prompt()) {
    return OutsideCause{
        "Each call of the model is given the whole text so far, so it generates "
        "without a KV cache.",
        Change::Kind::UseKeyValueCache};
  }
  if (const double share = share_without_primitives(
          analysis, [](const Label& op) { return op.meaning.is_quantized; });
      share > kMuch) {
    return OutsideCause{
        fmt::format("int8 ops take {} on the kernels of another engine.", format_percent(share)),
        Change::Kind::MoveInt8OntoOnednn};
  }
  if (const double share = share_without_primitives(
          analysis,
          [](const Label& op) {
            return op.meaning.is_eager && traits_of(op.framework).eager_ops_skip_onednn;
          });
      share > kMuch) {
    return OutsideCause{
        fmt::format("Eager ops take {}, and this framework runs none of them on oneDNN.",
                    format_percent(share)),
        Change::Kind::RunAsGraph};
  }
  if (2 * (outside_ms - analysis.explained_outside_ms()) <= analysis.whole_ms())
    return std::nullopt;
  if (const double share = share_without_primitives(
          analysis, [](const Label& op) { return op.op_class() == OpClass::Convolution; });
      share > kMuch && analysis.spent.primitives.exec_calls == 0) {
    return OutsideCause{fmt::format("Convolutions take {}, and none of them reaches oneDNN.",
                                    format_percent(share)),
                        Change::Kind::TurnOnednnOn};
  }
  const auto coverage = step_coverage(analysis.profile);
  const double gaps = coverage ? (coverage->unexplained_ms * analysis.profile.steps.steady_count() -
                                  analysis.idle_ms()) /
                                     analysis.whole_ms()
                               : 0;
  if (gaps > kMuch) {
    const std::string share =
        fmt::format("For {} of the time no op runs at all.", format_percent(gaps));
    std::vector<std::string> functions;
    for (const FunctionTime& function : time_by_function(analysis.profile, analysis.scope)) {
      if (functions.size() < 3 && function.ms > 0.05 * analysis.whole_ms())
        functions.push_back(fmt::format(
            "{} in {}",
            format_percent(std::min(function.ms / (analysis.whole_ms() + analysis.idle_ms()), 1.0)),
            printable(function.name)));
    }
    if (!functions.empty())
      return OutsideCause{fmt::format("{} The program spends {}.", share, join(functions, "; ")),
                          Change::Kind::SpeedUpFunctions};
    return OutsideCause{
        share + " The program is waiting, as for its data, or working outside the framework."};
  }
  return OutsideCause{"opscope does not know whether any of that time is waste."};
}

}  // namespace

std::optional<Finding> fallback_kernels(Analysis& analysis) {
  constexpr double kDistortingShare = 0.1;
  if (!analysis.trace.facts.fallbacks) return std::nullopt;
  const double share = share_without_primitives(analysis, [](const Label&) { return true; });
  if (share < kDistortingShare) return std::nullopt;
  analysis.explain_outside(share * analysis.whole_ms());
  const Ranked places = time_off_onednn(analysis).top();
  return Finding{
      .where = places,
      .evidence = fmt::format(
          "{} of the time is in opscope's own kernels, for ops that it cannot give "
          "to oneDNN. A framework has other kernels for them, so its profile will differ.",
          format_percent(share)),
      .changes = {{Change::Kind::RecordInFramework}},
      .rows = ReportRows{.names = places.names}};
}

std::optional<Finding> outside_onednn(Analysis& analysis) {
  const double outside_ms = analysis.spent.outside_ms.value_or(0) - analysis.idle_ms();
  if (2 * outside_ms <= analysis.whole_ms() ||
      main_traits(analysis.trace.facts).has_own_kernels_only)
    return std::nullopt;
  const auto cause = cause_of_outside_time(analysis, outside_ms);
  if (!cause) return std::nullopt;
  const Ranked places = time_off_onednn(analysis).top(5);
  return Finding{
      .where = places,
      .evidence = fmt::format("{} of the time is outside oneDNN, so no change to its primitives "
                              "can save more than the rest. {}",
                              format_percent(outside_ms / analysis.whole_ms()), cause->evidence),
      .changes = {{cause->change}},
      .rows = ReportRows{.names = analysis.profile.nesting.has_ops() ? places.names
                                                                     : std::vector<std::string>()}};
}

}  // namespace opscope::advice
