#include "profiler/analysis/report/time_split.hpp"

#include <algorithm>

#include "profiler/analysis/common/costs.hpp"
#include "profiler/analysis/layouts/framework_conversions.hpp"

namespace opscope {
namespace {

using SplitPart = TimeSplit::Part;

/// Nothing for an event whose time goes with the op around it.
std::optional<SplitPart> part_of_primitive(const Trace& trace, uint32_t event) {
  const Descriptor& descriptor = trace.descriptor(event);
  if (trace.events.kind[event] == EventKind::Creation) return SplitPart::Creation;
  if (descriptor.is_reorder) return SplitPart::Conversions;
  if (descriptor.is_convolution()) return SplitPart::Convolutions;
  return descriptor.is_product() ? std::optional(SplitPart::Products) : std::nullopt;
}

std::map<SplitPart, double> time_in_ops(const Profile& profile, const Selection& selection) {
  const Trace& trace = profile.trace;
  const auto copies = framework_conversions(trace);
  std::array<double, static_cast<size_t>(SplitPart::Idle)> ms{};
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const EventKind kind = trace.events.kind[event];
    if (!is_work(kind) || !selection.holds(profile, event)) continue;
    const uint32_t op = profile.nesting.op(event);
    const SplitPart around =
        op != kNone ? part_of(trace.label(op).op_class()) : SplitPart::OtherOps;
    SplitPart own = is_primitive(kind) ? part_of_primitive(trace, event).value_or(around)
                    : !copies.empty() && copies[trace.events.subject[event]]
                        ? SplitPart::Conversions
                        : around;
    // An op's name says more than its kernel does: attention is made of products.
    if (own > SplitPart::Paused && around != SplitPart::OtherOps) own = around;
    ms.at(static_cast<size_t>(own)) += trace.events.duration_ms[event];
    if (op != kNone && op != event)
      ms.at(static_cast<size_t>(around)) -= trace.events.duration_ms[event];
  }
  std::map<SplitPart, double> parts;
  constexpr double kRoundingMs = 1e-6;
  for (size_t part = 0; part < ms.size(); ++part) {
    if (ms[part] > kRoundingMs) parts[static_cast<SplitPart>(part)] = ms[part];
  }
  return parts;
}

}  // namespace

TimeSplit::Part part_of(OpClass op_class) {
  switch (op_class) {
    case OpClass::Product: return SplitPart::Products;
    case OpClass::Convolution: return SplitPart::Convolutions;
    case OpClass::Attention: return SplitPart::Attention;
    case OpClass::BatchNormalization:
    case OpClass::Normalization: return SplitPart::Normalization;
    case OpClass::Pooling: return SplitPart::Pooling;
    case OpClass::Activation: return SplitPart::Activations;
    case OpClass::LayoutExit:
    case OpClass::Transposition:
    case OpClass::LayoutConversion: return SplitPart::Conversions;
    default: return SplitPart::OtherOps;
  }
}

double TimeSplit::of(Part part) const {
  const auto found = std::ranges::find(ms, part, &std::pair<Part, double>::first);
  return found != ms.end() ? found->second : 0;
}

void TimeSplit::set_idle(double idle_ms) {
  constexpr double kLeastMs = 0.001;  // two clocks differ by this much
  for (auto& [part, own_ms] : ms) {
    if (idle_ms < kLeastMs || (part != Part::Python && part != Part::BetweenOps)) continue;
    idle_ms = std::min(idle_ms, own_ms);
    own_ms -= idle_ms;
    ms.emplace_back(Part::Idle, idle_ms);
    return;
  }
}

TimeSplit time_split(const Profile& profile, const Selection& selection, bool is_per_step) {
  using enum TimeSplit::Part;
  const Trace& trace = profile.trace;
  const Overview spent = overview(profile, selection);
  const PrimitiveCosts& costs = spent.primitives;
  const double steps = is_per_step ? profile.steps.steady_count() : 1;
  TimeSplit split{.is_per_step = is_per_step};
  const auto add = [&](TimeSplit::Part part, double ms) {
    split.ms.emplace_back(part, ms / steps);
    split.all_ms += ms / steps;
  };
  if (profile.nesting.has_ops()) {
    for (const auto& [part, ms] : time_in_ops(profile, selection)) add(part, ms);
    std::ranges::stable_sort(split.ms, std::greater(), &std::pair<TimeSplit::Part, double>::second);
    const double wall_ms = is_per_step && spent.wall_ms ? steps * profile.steps.mean_steady_ms()
                                                        : spent.wall_ms.value_or(0);
    const double between_ms = wall_ms - spent.busy_ms - spent.paused_ms;
    if (between_ms > 0) add(trace.facts.python ? Python : BetweenOps, between_ms);
  } else {
    if (trace.has_compute) add(Compute, costs.exec_ms.value() - costs.reorder_ms.value());
    if (trace.has_reorders) add(Conversions, costs.reorder_ms.value());
    if (trace.has_creations) add(Creation, costs.create_ms.value());
    if (spent.outside_ms) add(OutsideOnednn, *spent.outside_ms);
  }
  if (spent.paused_ms > 0) add(Paused, spent.paused_ms);
  return split;
}

}  // namespace opscope
