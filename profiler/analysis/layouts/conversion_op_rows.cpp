#include "profiler/analysis/layouts/conversion_op_rows.hpp"

#include "traces/frameworks/frameworks.hpp"
#include "traces/model/problem_shape.hpp"

namespace opscope {
namespace {

auto columns_of(const ConversionRow& row) {
  return std::tuple(row.cause, row.from_name, row.to_name, row.shape, row.op, row.from_op,
                    row.to_op);
}

}  // namespace

std::pair<std::string, std::string> neighbours_of(const Trace& trace, const ConversionOp* op) {
  const auto name = [&](uint32_t event) { return event != kNone ? trace.label(event).name : ""; };
  return op != nullptr ? std::pair(name(op->producer), name(op->consumer))
                       : std::pair<std::string, std::string>();
}

ConversionRow row_of_conversion_op(const Trace& trace, const ConversionOp& op) {
  const Label& label = trace.label(op.op);
  const LayoutChange change = layout_change_of(trace, label);
  ConversionRow row{{change.from, change.to, Role::Activation, op.cause}, change.from, change.to};
  row.op = trace.label(op.culprit != kNone ? op.culprit : op.op).name;
  std::tie(row.from_op, row.to_op) = neighbours_of(trace, &op);
  row.is_exact = op.is_exact;
  row.is_avoidable = op.cause == Cause::LayoutBreak;
  row.maker = ConversionRow::Maker::ConversionOp;
  if (label.inputs.tensors.empty() || !label.inputs.tensors[0].has_sizes) return row;
  const OpInput& input = label.inputs.tensors[0];
  row.shape = to_string(input.dims);
  if (const auto size = type_size(input.type))
    row.bytes =
        *size * (element_count(input.dims) +
                 element_count(label.inputs.result.empty() ? input.dims : label.inputs.result));
  return row;
}

bool are_alike(const ConversionRow& a, const ConversionRow& b) {
  return columns_of(a) == columns_of(b);
}

std::vector<ConversionRow> conversion_op_rows(const Profile& profile,
                                              const Conversions& conversions,
                                              const Selection& selection, double steady_steps) {
  const Trace& trace = profile.trace;
  const auto label_of = [&](uint32_t event) {
    return event != kNone ? trace.events.subject[event] : kNone;
  };
  std::map<decltype(columns_of({})), ConversionRow> by_columns;
  std::map<std::pair<Cause, std::array<uint32_t, 4>>, ConversionRow*> by_labels;
  for (const ConversionOp& op : conversions.ops) {
    if (op.reorder != kNone || !selection.holds(profile, op.op)) continue;
    ConversionRow*& row = by_labels[{
        op.cause,
        {label_of(op.op), label_of(op.producer), label_of(op.consumer), label_of(op.culprit)}}];
    if (row == nullptr) {
      ConversionRow fresh = row_of_conversion_op(trace, op);
      if (steady_steps > 0)
        fresh.cost.avoidable_ms_per_step = fresh.cost.unexplained_ms_per_step = 0;
      row = &by_columns.try_emplace(columns_of(fresh), fresh).first->second;
    }
    const double ms = trace.events.duration_ms[op.op];
    ++row->cost.calls;
    row->cost.total_ms += ms;
    row->add_layer_of(profile, op.op);
    if (op.cause == Cause::LayoutBreak && profile.steps.is_steady(op.op) &&
        selection.holds(*profile.steps.of(op.op)))
      add_known(row->cost.avoidable_ms_per_step, std::optional(ms / steady_steps));
  }
  std::vector<ConversionRow> rows;
  for (auto& [columns, row] : by_columns) {
    if (row.bytes && row.cost.total_ms > 0)
      row.gb_per_s = *row.bytes * static_cast<double>(row.cost.calls) / (row.cost.total_ms * 1e6);
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace opscope
