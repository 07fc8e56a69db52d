#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "layouts/names.hpp"
#include "profiler/analysis/layouts/layout_report.hpp"

namespace opscope {
namespace {

const Step* step_to_draw(const Profile& profile, const Selection& selection) {
  const Step* chosen = nullptr;
  for (const Step& step : profile.steps.all()) {
    if (!selection.holds(step)) continue;
    if (step.steady || selection.steps) return &step;
    chosen = &step;
  }
  return chosen;
}

Value family_of(const TensorDesc* tensor) {
  const auto layout = tensor != nullptr ? Layout::parse(tensor->layout()) : std::nullopt;
  if (!layout) return {};
  if (!layout->blocks.empty()) return std::string("blocked");
  return std::string(!layout->is_row_major() && layout->is_channels_last() ? "channels-last"
                                                                           : "plain");
}

}  // namespace

Result layout_flow(const Profile& profile, const Conversions& conversions,
                   const Selection& selection) {
  const Trace& trace = profile.trace;
  const Step* step = step_to_draw(profile, selection);
  Result result = layout_report(profile, conversions, {.selection = selection});
  result.sections.clear();
  if (result.summary.back().first == "Table") result.summary.pop_back();
  result.summary.emplace_back(
      "Flow", (step != nullptr ? fmt::format("step {}", step->index) : selection.describe()) +
                  ", in order; times in ms");
  result.table = {{{"event", "Op"},
                   {"from", "In"},
                   {"to", "Out"},
                   {"shape", "Shape", Unit::Text, 2},
                   {"total_ms", "Time", Unit::Milliseconds},
                   {"role", "Role", Unit::Text, 1},
                   {"cause", "Cause"},
                   {"layer", "Layer", Unit::Text, 3},
                   {"depth", "", Unit::Count},
                   {"family", ""},
                   {"avoidable", ""}}};
  std::vector<bool> holds_compute(trace.events.size(), false);
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const uint32_t op = profile.nesting.op(event);
    if (op != kNone && trace.events.kind[event] == EventKind::Execution &&
        !trace.descriptor(event).is_reorder)
      holds_compute[op] = true;
  }
  std::optional<Row> waiting_op;  // listed after the reorders that it needs
  for (uint32_t event = 0; event <= trace.events.size(); ++event) {
    const uint32_t op = event < trace.events.size() ? profile.nesting.op(event) : kNone;
    if (waiting_op && (op == kNone || op == event))
      result.table.rows.push_back(*std::exchange(waiting_op, std::nullopt));
    if (event == trace.events.size() ||
        (step != nullptr ? profile.steps.of(event) != step : !selection.holds(profile, event)))
      continue;
    const uint32_t layer_label = profile.nesting.layer_label(event);
    const Value layer = layer_label != kNone ? Value(trace.labels[layer_label].layer) : Value();
    const double ms = trace.events.duration_ms[event];
    if (op == event && !holds_compute[op])
      waiting_op = {trace.label(op).name, {}, {}, {}, ms, {}, {}, layer, int64_t{0}, {}, {}};
    if (trace.events.kind[event] != EventKind::Execution) continue;
    const Descriptor& d = trace.descriptor(event);
    if (d.is_reorder) {
      const Conversion& c =
          *std::ranges::lower_bound(conversions.all, event, {}, &Conversion::event);
      const auto [from, to] = shown_names(trace, c);
      result.table.rows.push_back({std::string("reorder"), from, to, d.shape, ms,
                                   std::string(to_string(c.role)), std::string(to_string(c.cause)),
                                   layer, int64_t{1}, family_of(d.destination()), c.is_avoidable});
      continue;
    }
    const TensorDesc* output = d.destination();
    result.table.rows.push_back(
        {op != kNone ? trace.label(op).name : d.kind.text,
         text_or_unknown(shown_name(d.source(), output, Naming::Activation)),
         text_or_unknown(shown_name(output, d.source(), Naming::Activation)),
         text_or_unknown(output != nullptr ? to_string(output->dims) : ""),
         ms,
         {},
         {},
         layer,
         int64_t{0},
         family_of(output),
         {}});
  }
  return result;
}

}  // namespace opscope
