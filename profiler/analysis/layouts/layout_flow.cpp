#include "profiler/analysis/layouts/layout_flow.hpp"

#include <algorithm>
#include <utility>

#include "layouts/names.hpp"
#include "profiler/analysis/layouts/conversion_op_rows.hpp"
#include "profiler/analysis/layouts/framework_conversions.hpp"
#include "profiler/analysis/report/step_timeline.hpp"
#include "traces/frameworks/frameworks.hpp"

namespace opscope {
namespace {

const Step* step_to_draw(const Profile& profile, const Selection& selection) {
  if (const Step* typical = median_step(profile);
      typical != nullptr && !selection.steps && selection.holds(*typical))
    return typical;
  const Step* chosen = nullptr;
  for (const Step& step : profile.steps.all()) {
    if (!selection.holds(step)) continue;
    if (step.steady || selection.steps) return &step;
    chosen = &step;
  }
  return chosen;
}

LayoutFamily family_of(const std::optional<Layout>& layout) {
  if (!layout) return LayoutFamily::Unknown;
  if (!layout->blocks.empty()) return LayoutFamily::Blocked;
  return !layout->is_row_major() && layout->is_channels_last() ? LayoutFamily::ChannelsLast
                                                               : LayoutFamily::Plain;
}

LayoutFamily family_of(const TensorDesc* tensor) {
  return family_of(tensor != nullptr ? Layout::parse(tensor->layout()) : std::nullopt);
}

LayoutFamily family_after(const LayoutChange& change) {
  const LayoutFamily named = family_of(Layout::parse(change.to.substr(0, change.to.find(' '))));
  return named != LayoutFamily::Unknown           ? named
         : change.way == LayoutChange::Way::Entry ? LayoutFamily::Blocked
         : change.way == LayoutChange::Way::Exit  ? LayoutFamily::Plain
                                                  : LayoutFamily::Unknown;
}

/// Most ops keep the layout that they are given. One that computes on a matrix or reshapes may not.
void infer_families(const Trace& trace, std::vector<FlowLink>& links) {
  LayoutFamily current = LayoutFamily::Unknown;
  for (FlowLink& link : links) {
    if (link.conversion) {
      if (link.conversion->role != Role::Weights && link.family != LayoutFamily::Unknown)
        current = link.family;
    } else if (trace.events.kind[link.event] != EventKind::Op) {
      current = link.family;
    } else if (const Label& op = trace.label(link.event);
               !op.inputs.tensors.empty() && layout_from_strides(op.inputs.tensors[0])) {
      current = link.family = family_of(layout_from_strides(op.inputs.tensors[0]));
      link.evidence = FlowLink::Evidence::Strides;
    } else {
      if (op.op_class() == OpClass::Product || op.op_class() == OpClass::Attention ||
          op.op_class() == OpClass::Transposition)
        current = current == LayoutFamily::Plain ? current : LayoutFamily::Unknown;
      link.family = current;
      link.evidence = FlowLink::Evidence::Order;
    }
    if (link.is_copied) current = LayoutFamily::Unknown;
  }
}

FlowLink link_of(const Trace& trace, const ConversionOp& op, const std::string& layer) {
  const ConversionRow row = row_of_conversion_op(trace, op);
  return {trace.label(op.op).name,
          row.from_name,
          row.to_name,
          row.shape,
          layer,
          trace.events.duration_ms[op.op],
          family_after(layout_change_of(trace, trace.label(op.op))),
          Conversion{{op.op}, row.role, op.cause, op.culprit, op.cause == Cause::LayoutBreak},
          op.op};
}

}  // namespace

LayoutFlow layout_flow(const Profile& profile, const Conversions& conversions,
                       const Selection& selection) {
  const Trace& trace = profile.trace;
  const Step* step = step_to_draw(profile, selection);
  LayoutFlow flow{.shows_primitives = trace.has_compute};
  if (step != nullptr) flow.step = step->index;
  std::vector<bool> holds_compute(trace.events.size(), false);
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const uint32_t op = profile.nesting.op(event);
    if (op != kNone && trace.events.kind[event] == EventKind::Execution &&
        !trace.descriptor(event).is_reorder)
      holds_compute[op] = true;
  }
  std::optional<FlowLink> waiting_op;  // listed after the reorders that it needs
  for (uint32_t event = 0; event <= trace.events.size(); ++event) {
    const uint32_t op = event < trace.events.size() ? profile.nesting.op(event) : kNone;
    if (waiting_op && (op == kNone || op == event))
      flow.links.push_back(*std::exchange(waiting_op, std::nullopt));
    if (event == trace.events.size() ||
        (step != nullptr ? profile.steps.of(event) != step : !selection.holds(profile, event)))
      continue;
    const uint32_t layer_label = profile.nesting.layer_label(event);
    const std::string layer = layer_label != kNone ? trace.labels[layer_label].layer : "";
    const double ms = trace.events.duration_ms[event];
    // An op that only converts is one link, with or without a reorder inside.
    const ConversionOp* converter = conversions.op_around(profile.nesting, event);
    if (converter != nullptr && converter->reorder == kNone) {
      if (op == event) flow.links.push_back(link_of(trace, *converter, layer));
      continue;
    }
    if (op == event && !holds_compute[op] && converter == nullptr)
      waiting_op = {.name = trace.label(op).name, .layer = layer, .ms = ms, .event = event};
    if (trace.events.kind[event] == EventKind::Op && trace.label(event).meaning.may_change_layout &&
        !flow.links.empty() && profile.nesting.op(flow.links.back().event) == op)
      flow.links.back().is_copied = true;
    if (trace.events.kind[event] != EventKind::Execution) continue;
    const Descriptor& d = trace.descriptor(event);
    const TensorDesc* output = d.destination();
    if (d.is_reorder) {
      const Conversion& c =
          *std::ranges::lower_bound(conversions.all, event, {}, &Conversion::event);
      const auto [from, to] = shown_names(trace, c);
      flow.links.push_back(
          {d.kind.text, from, to, d.shape, layer, ms, family_of(output), c, event});
      continue;
    }
    flow.links.push_back({op != kNone ? trace.label(op).name : d.kind.text,
                          shown_name(d.source(), output, Naming::Activation),
                          shown_name(output, d.source(), Naming::Activation),
                          output != nullptr ? to_string(output->dims) : "", layer, ms,
                          family_of(output), std::nullopt, event});
  }
  infer_families(trace, flow.links);
  return flow;
}

}  // namespace opscope
