#include "profiler/analysis/layouts/layout_report.hpp"

#include <algorithm>
#include <array>

#include "layouts/names.hpp"
#include "profiler/analysis/common/stalls.hpp"
#include "profiler/analysis/layouts/conversion_op_rows.hpp"
#include "profiler/analysis/layouts/framework_conversions.hpp"
#include "traces/support/statistics.hpp"

namespace opscope {
namespace {

struct Cost {
  int64_t calls = 0;
  Sum total_ms;
  /// In the steady steps that are wholly selected.
  Sum avoidable_ms, unexplained_ms;

  void add(const Cost& other) {
    calls += other.calls;
    total_ms += other.total_ms.value();
    avoidable_ms += other.avoidable_ms.value();
    unexplained_ms += other.unexplained_ms.value();
  }
};

/// Conversions that are alike in every column.
struct Site {
  const Conversion* example = nullptr;
  const ConversionOp* op = nullptr;
  Cost cost;
  std::map<uint32_t, double> ms_by_layer_label;
  bool is_avoidable = false;
};

std::vector<Site> collect_sites(const Profile& profile, const Conversions& conversions,
                                const Selection& selection) {
  const Trace& trace = profile.trace;
  std::map<std::tuple<uint32_t, Role, Cause, bool, uint32_t, bool, uint32_t, uint32_t>, Site>
      by_ids;
  const auto label_of = [&](uint32_t event) {
    return event != kNone ? trace.events.subject[event] : kNone;
  };
  const Stalls stalls(profile);
  for (const Conversion& c : conversions.all) {
    const ConversionOp* around = conversions.op_around(profile.nesting, c.event);
    // The op itself has a row where its reorder is not described.
    if (!selection.holds(profile, c.event) || (around != nullptr && around->reorder == kNone))
      continue;
    const uint32_t op = c.culprit != kNone ? profile.nesting.op(c.culprit) : kNone;
    const uint32_t culprit =
        c.culprit == kNone ? kNone : trace.events.subject[op != kNone ? op : c.culprit];
    Site& site = by_ids[{trace.events.subject[c.event], c.role, c.cause, op != kNone, culprit,
                         c.is_exact, label_of(around != nullptr ? around->producer : kNone),
                         label_of(around != nullptr ? around->consumer : kNone)}];
    const double ms = trace.events.duration_ms[c.event];
    if (site.cost.calls++ == 0) site.example = &c, site.op = around;
    site.cost.total_ms += ms;
    site.is_avoidable |= c.is_avoidable;
    if (const uint32_t layer = profile.nesting.layer_label(c.event); layer != kNone)
      site.ms_by_layer_label[layer] += ms;
    if (!profile.steps.is_steady(c.event) || !selection.holds(*profile.steps.of(c.event))) continue;
    if (c.is_avoidable) site.cost.avoidable_ms += stalls.usual_ms(c.event);
    if (c.cause == Cause::Unknown) site.cost.unexplained_ms += ms;
  }
  // Layers and kernels that differ can still make the same row.
  std::map<
      std::tuple<uint32_t, Role, Cause, std::string, bool, std::pair<std::string, std::string>>,
      Site>
      by_names;
  for (const auto& [ids, site] : by_ids) {
    const Conversion& c = *site.example;
    Site& merged = by_names[{trace.events.subject[c.event], c.role, c.cause,
                             culprit_name(trace, profile.nesting, c), c.is_exact,
                             neighbours_of(trace, site.op)}];
    merged.example = &c;
    merged.op = site.op;
    merged.cost.add(site.cost);
    merged.is_avoidable |= site.is_avoidable;
    for (const auto& [layer, ms] : site.ms_by_layer_label) merged.ms_by_layer_label[layer] += ms;
  }
  std::vector<Site> sites;
  for (const auto& [names, site] : by_names) sites.push_back(site);
  std::ranges::stable_sort(sites, std::greater(),
                           [](const Site& site) { return site.cost.total_ms.value(); });
  return sites;
}

ConversionCost summed(const Cost& cost, double steady_steps) {
  ConversionCost result{cost.calls, cost.total_ms.value()};
  if (steady_steps > 0) {
    result.avoidable_ms_per_step = cost.avoidable_ms.value() / steady_steps;
    result.unexplained_ms_per_step = cost.unexplained_ms.value() / steady_steps;
  }
  return result;
}

/// A copy has no cause, and so leaves what is avoidable as it is.
void add_cost(ConversionCost& sum, const ConversionCost& cost) {
  sum.calls += cost.calls;
  sum.total_ms += cost.total_ms;
  if (!cost.avoidable_ms_per_step) return;
  add_known(sum.avoidable_ms_per_step, cost.avoidable_ms_per_step);
  add_known(sum.unexplained_ms_per_step, cost.unexplained_ms_per_step);
}

LayoutPairRow pair_of(const Trace& trace, const Conversion& conversion) {
  const auto [from, to] = shown_names(trace, conversion);
  return {from, to, conversion.role, conversion.cause};
}

ConversionRow conversion_row(const Profile& profile, const Site& site, double steady_steps) {
  const Conversion& conversion = *site.example;
  const Descriptor& reorder = profile.trace.descriptor(conversion.event);
  const auto tag = [](const TensorDesc* tensor) {
    return tensor != nullptr ? tensor->layout() : "";
  };
  ConversionRow row{pair_of(profile.trace, conversion), tag(reorder.source()),
                    tag(reorder.destination()), reorder.shape,
                    culprit_name(profile.trace, profile.nesting, conversion)};
  std::tie(row.from_op, row.to_op) = neighbours_of(profile.trace, site.op);
  row.bytes = moved_bytes(reorder);
  row.cost = summed(site.cost, steady_steps);
  if (row.bytes && row.cost.total_ms > 0)
    row.gb_per_s = *row.bytes * static_cast<double>(row.cost.calls) / (row.cost.total_ms * 1e6);
  for (const TensorDesc& tensor : reorder.tensors)
    row.padding = std::max(row.padding, padding_share(tensor));
  row.is_exact = conversion.is_exact;
  row.is_avoidable = site.is_avoidable;
  for (const auto& [layer, ms] : site.ms_by_layer_label)
    row.ms_by_layer[profile.trace.labels[layer].layer] += ms;
  row.descriptor = profile.trace.events.subject[conversion.event];
  return row;
}

std::vector<LayoutPairRow> by_layout(const std::vector<ConversionRow>& conversions) {
  std::map<std::array<std::string, 4>, LayoutPairRow> pairs;
  for (const ConversionRow& row : conversions) {
    const auto [pair, is_new] =
        pairs.try_emplace({row.from_name, row.to_name, std::string(to_string(row.role)),
                           std::string(to_string(row.cause))},
                          row);
    if (!is_new) add_cost(pair->second.cost, row.cost);
  }
  std::vector<LayoutPairRow> rows;
  rows.reserve(pairs.size());
  for (const auto& [names, pair] : pairs) rows.push_back(pair);
  std::ranges::stable_sort(rows, std::greater(),
                           [](const LayoutPairRow& row) { return row.cost.total_ms; });
  return rows;
}

bool has_strides(const Label& label) {
  return std::ranges::any_of(label.inputs.tensors,
                             [](const OpInput& input) { return !input.strides.empty(); });
}

std::string copying_op(const Profile& profile, uint32_t copy) {
  const Label& op = profile.trace.label(profile.nesting.op(copy));
  return op.source.empty() ? op.name : op.name + " (" + op.source + ")";
}

std::vector<uint32_t> copies_behind(const Profile& profile, const ConversionRow& row,
                                    const Selection& selection) {
  const Trace& trace = profile.trace;
  const auto conversions = framework_conversions(trace);
  std::vector<uint32_t> events;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (trace.events.kind[event] != EventKind::Op) continue;
    const auto& copy = conversions[trace.events.subject[event]];
    if (copy && copy->from_tag == row.from_tag && copy->to_tag == row.to_tag &&
        selection.holds(profile, event) && to_string(copy->dims) == row.shape &&
        copying_op(profile, event) == row.op)
      events.push_back(event);
  }
  return events;
}

std::vector<ConversionRow> framework_rows(const Profile& profile, const Selection& selection) {
  const Trace& trace = profile.trace;
  const auto conversions = framework_conversions(trace);
  std::map<std::array<std::string, 4>, std::pair<ConversionRow, std::optional<double>>> sites;
  for (uint32_t event = 0; !conversions.empty() && event < trace.events.size(); ++event) {
    if (trace.events.kind[event] != EventKind::Op) continue;
    const auto& conversion = conversions[trace.events.subject[event]];
    if (!conversion || !selection.holds(profile, event)) continue;
    const std::string culprit = copying_op(profile, event);
    const std::string shape = to_string(conversion->dims);
    auto& [row, all_bytes] = sites[{conversion->from_tag, conversion->to_tag, shape, culprit}];
    if (row.cost.calls++ == 0) {
      const Naming naming = conversion->is_of_image ? Naming::Activation : Naming::Letters;
      row.from_name = familiar_name(row.from_tag = conversion->from_tag, naming);
      row.to_name = familiar_name(row.to_tag = conversion->to_tag, naming);
      row.shape = shape;
      row.op = culprit;
      row.is_exact = true;
      row.maker = ConversionRow::Maker::Copy;
      all_bytes = 0;
    }
    row.cost.total_ms += trace.events.duration_ms[event];
    row.add_layer_of(profile, event);
    add_known(all_bytes, conversion->bytes);
  }
  std::vector<ConversionRow> rows;
  for (auto& [names, site] : sites) {
    auto& [row, all_bytes] = site;
    if (all_bytes) row.bytes = *all_bytes / static_cast<double>(row.cost.calls);
    if (all_bytes && row.cost.total_ms > 0) row.gb_per_s = *all_bytes / (row.cost.total_ms * 1e6);
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

void ConversionRow::add_layer_of(const Profile& profile, uint32_t event) {
  if (const uint32_t label = profile.nesting.layer_label(event); label != kNone)
    ms_by_layer[profile.trace.labels[label].layer] += profile.trace.events.duration_ms[event];
}

std::vector<uint32_t> conversion_events(const Profile& profile, const Conversions& conversions,
                                        const ConversionRow& row, const Selection& selection) {
  if (row.maker == ConversionRow::Maker::Copy) return copies_behind(profile, row, selection);
  std::vector<uint32_t> events;
  if (row.maker == ConversionRow::Maker::ConversionOp) {
    for (const ConversionOp& op : conversions.ops) {
      if (op.reorder == kNone && selection.holds(profile, op.op) &&
          are_alike(row_of_conversion_op(profile.trace, op), row))
        events.push_back(op.op);
    }
    return events;
  }
  for (const Conversion& c : conversions.all) {
    if (profile.trace.events.subject[c.event] == row.descriptor && c.role == row.role &&
        c.cause == row.cause && c.is_exact == row.is_exact && selection.holds(profile, c.event) &&
        culprit_name(profile.trace, profile.nesting, c) == row.op &&
        neighbours_of(profile.trace, conversions.op_around(profile.nesting, c.event)) ==
            std::pair(row.from_op, row.to_op))
      events.push_back(c.event);
  }
  return events;
}

std::vector<LayoutPairTime> time_by_layout_pair(const LayoutReport& report) {
  std::map<std::pair<std::string, std::string>, Sum> sums;
  for (const LayoutPairRow& row : report.by_layout)
    sums[{row.from_name, row.to_name}] += row.cost.total_ms;
  std::vector<LayoutPairTime> pairs;
  for (const auto& [names, ms] : sums) pairs.push_back({names.first, names.second, ms.value()});
  std::ranges::stable_sort(pairs, std::greater(), &LayoutPairTime::ms);
  return pairs;
}

LayoutReport layout_report(const Profile& profile, const Conversions& conversions,
                           const LayoutOptions& options) {
  profile.trace.require_ops_or_primitives("layouts");
  options.selection.check(profile);
  double steady_steps = 0;
  for (const Step& step : profile.steps.all())
    steady_steps += step.steady && options.selection.holds(step) ? 1 : 0;
  LayoutReport report{
      .rows = conversion_op_rows(profile, conversions, options.selection, steady_steps),
      .unlisted = summed({}, steady_steps),
      .all = summed({}, steady_steps),
      .is_training = conversions.is_training,
      .selection = options.selection};
  for (const Site& site : collect_sites(profile, conversions, options.selection))
    report.rows.push_back(conversion_row(profile, site, steady_steps));
  for (const ConversionRow& row : report.rows) {
    add_cost(report.all, row.cost);
    report.is_exact &= row.is_exact;
  }
  report.by_layout = by_layout(report.rows);
  if (std::ranges::any_of(profile.trace.labels, has_strides)) {
    report.by_framework.emplace();
    for (ConversionRow& row : framework_rows(profile, options.selection)) {
      add_cost(*report.by_framework, row.cost);
      report.rows.push_back(std::move(row));
    }
  }
  std::ranges::stable_sort(report.rows, std::greater(),
                           [](const ConversionRow& row) { return row.cost.total_ms; });
  for (; options.top != 0 && report.rows.size() > options.top; report.rows.pop_back()) {
    add_cost(report.unlisted, report.rows.back().cost);
    ++report.unlisted_rows;
  }
  return report;
}

}  // namespace opscope
