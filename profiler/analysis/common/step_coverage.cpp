#include "profiler/analysis/common/step_coverage.hpp"

namespace opscope {
namespace {

/// Eager Keras takes a few hundred microseconds to get from one layer's op to the next.
constexpr int64_t kLongestDispatchNs = 1'000'000;

struct CoveredStep {
  uint32_t process = kNone;
  int64_t until_ns = 0;
};

bool is_eager(const Profile& profile, uint32_t op) {
  const Trace& trace = profile.trace;
  if (trace.events.kind[op] != EventKind::Op || !trace.label(op).meaning.is_eager) return false;
  const uint32_t around = profile.nesting.parent(op);
  return around == kNone || trace.label(around).op_class() != OpClass::CompiledRegion;
}

}  // namespace

std::optional<StepCoverage> step_coverage(const Profile& profile) {
  const Trace& trace = profile.trace;
  const std::vector<Step>& steps = profile.steps.all();
  if (!trace.has_clock || !profile.nesting.has_ops() || profile.steps.steady_count() == 0)
    return std::nullopt;
  const double count = profile.steps.steady_count();
  StepCoverage coverage;
  const auto add_gap = [&](int64_t ns, bool leads_to_eager_op) {
    const double ms = to_ms(std::max<int64_t>(ns, 0)) / count;
    (ns < kLongestDispatchNs ? coverage.between_ops_ms : coverage.unexplained_ms) += ms;
    if (ns < kLongestDispatchNs && leads_to_eager_op) coverage.between_eager_ops_ms += ms;
  };
  std::vector<CoveredStep> covered(steps.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const Step* step = profile.steps.of(event);
    if (step == nullptr || !step->steady) continue;
    // A step opens with an event of its own process. Workers' events run beside it.
    CoveredStep& own = covered[static_cast<size_t>(step - steps.data())];
    if (own.process == kNone) own = {trace.process_of(event), step->start_ns};
    const bool is_wait = trace.events.kind[event] == EventKind::Range &&
                         trace.label(event).op_class() == OpClass::InputWait;
    if (own.process != trace.process_of(event) || (!is_wait && !profile.nesting.is_unit(event)))
      continue;
    const int64_t start_ns = std::min(trace.events.start_ns[event], step->end_ns);
    const int64_t end_ns = std::min(trace.events.end_ns(event), step->end_ns);
    add_gap(start_ns - own.until_ns, is_eager(profile, event));
    (is_wait ? coverage.input_wait_ms : coverage.in_ops_ms) +=
        to_ms(std::max<int64_t>(end_ns - std::max(start_ns, own.until_ns), 0)) / count;
    coverage.ops += trace.events.kind[event] == EventKind::Op ? 1 / count : 0;
    own.until_ns = std::max(own.until_ns, end_ns);
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].steady)
      add_gap(steps[i].end_ns - std::max(covered[i].until_ns, steps[i].start_ns), false);
  }
  return coverage;
}

}  // namespace opscope
