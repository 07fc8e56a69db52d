#include "profiler/analysis/layouts/layout_report.hpp"

#include <algorithm>
#include <array>

#include "layouts/names.hpp"
#include "profiler/analysis/common/stalls.hpp"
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
  Cost cost;
};

std::vector<Site> collect_sites(const Profile& profile, const Conversions& conversions,
                                const Selection& selection) {
  const Trace& trace = profile.trace;
  std::map<std::tuple<uint32_t, Role, Cause, bool, uint32_t, bool>, Site> by_ids;
  const Stalls stalls(profile);
  for (const Conversion& c : conversions.all) {
    if (!selection.holds(profile, c.event)) continue;
    const uint32_t op = c.culprit != kNone ? profile.nesting.op(c.culprit) : kNone;
    const uint32_t culprit =
        c.culprit == kNone ? kNone : trace.events.subject[op != kNone ? op : c.culprit];
    Site& site =
        by_ids[{trace.events.subject[c.event], c.role, c.cause, op != kNone, culprit, c.is_exact}];
    const double ms = trace.events.duration_ms[c.event];
    if (site.cost.calls++ == 0) site.example = &c;
    site.cost.total_ms += ms;
    if (!profile.steps.is_steady(c.event) || !selection.holds(*profile.steps.of(c.event))) continue;
    if (c.is_avoidable) site.cost.avoidable_ms += stalls.usual_ms(c.event);
    if (c.cause == Cause::Unknown) site.cost.unexplained_ms += ms;
  }
  // Layers and kernels that differ can still make the same row.
  std::map<std::tuple<uint32_t, Role, Cause, std::string, bool>, Site> by_names;
  for (const auto& [ids, site] : by_ids) {
    const Conversion& c = *site.example;
    Site& merged = by_names[{trace.events.subject[c.event], c.role, c.cause,
                             culprit_name(trace, profile.nesting, c), c.is_exact}];
    merged.example = &c;
    merged.cost.add(site.cost);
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
  ConversionRow row{pair_of(profile.trace, conversion),
                    tag(reorder.source()),
                    tag(reorder.destination()),
                    reorder.shape,
                    culprit_name(profile.trace, profile.nesting, conversion),
                    moved_bytes(reorder)};
  row.cost = summed(site.cost, steady_steps);
  if (row.bytes && row.cost.total_ms > 0)
    row.gb_per_s = *row.bytes * static_cast<double>(row.cost.calls) / (row.cost.total_ms * 1e6);
  for (const TensorDesc& tensor : reorder.tensors)
    row.padding = std::max(row.padding, padding_share(tensor));
  row.is_exact = conversion.is_exact;
  row.descriptor = profile.trace.events.subject[conversion.event];
  return row;
}

std::vector<LayoutPairRow> by_layout(const Trace& trace, const std::vector<Site>& sites,
                                     double steady_steps) {
  std::map<std::array<std::string, 4>, Site> pairs;
  for (const Site& site : sites) {
    const LayoutPairRow row = pair_of(trace, *site.example);
    Site& pair = pairs[{row.from_name, row.to_name, std::string(to_string(row.role)),
                        std::string(to_string(row.cause))}];
    pair.example = site.example;
    pair.cost.add(site.cost);
  }
  std::vector<LayoutPairRow> rows;
  for (const auto& [names, pair] : pairs)
    rows.emplace_back(pair_of(trace, *pair.example)).cost = summed(pair.cost, steady_steps);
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
      row.is_exact = row.is_by_framework = true;
      all_bytes = 0;
    }
    row.cost.total_ms += trace.events.duration_ms[event];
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

/// Puts the framework's conversions among oneDNN's, which may push some of those off the list.
void add_framework_rows(const Profile& profile, const LayoutOptions& options,
                        LayoutReport& report) {
  const auto add = [](ConversionCost& sum, const ConversionCost& cost) {
    sum.calls += cost.calls;
    sum.total_ms += cost.total_ms;
    if (cost.avoidable_ms_per_step)
      add_known(sum.avoidable_ms_per_step, cost.avoidable_ms_per_step);
  };
  ConversionCost all;
  for (ConversionRow& row : framework_rows(profile, options.selection)) {
    add(all, row.cost);
    report.rows.push_back(std::move(row));
  }
  report.by_framework = all;
  std::ranges::stable_sort(report.rows, std::greater(),
                           [](const ConversionRow& row) { return row.cost.total_ms; });
  for (; options.top != 0 && report.rows.size() > options.top; report.rows.pop_back()) {
    add(report.unlisted, report.rows.back().cost);
    ++report.unlisted_rows;
  }
}

}  // namespace

std::vector<uint32_t> conversion_events(const Profile& profile, const Conversions& conversions,
                                        const ConversionRow& row, const Selection& selection) {
  if (row.is_by_framework) return copies_behind(profile, row, selection);
  std::vector<uint32_t> events;
  for (const Conversion& c : conversions.all) {
    if (profile.trace.events.subject[c.event] == row.descriptor && c.role == row.role &&
        c.cause == row.cause && c.is_exact == row.is_exact && selection.holds(profile, c.event) &&
        culprit_name(profile.trace, profile.nesting, c) == row.op)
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
  profile.trace.require_primitives("layouts");
  options.selection.check(profile);
  double steady_steps = 0;
  for (const Step& step : profile.steps.all())
    steady_steps += step.steady && options.selection.holds(step) ? 1 : 0;
  const std::vector<Site> sites = collect_sites(profile, conversions, options.selection);
  LayoutReport report{.by_layout = by_layout(profile.trace, sites, steady_steps),
                      .is_training = conversions.is_training,
                      .selection = options.selection};
  Cost all, unlisted;
  for (const Site& site : sites) {
    all.add(site.cost);
    report.is_exact &= site.example->is_exact;
    if (options.top == 0 || report.rows.size() < options.top) {
      report.rows.push_back(conversion_row(profile, site, steady_steps));
    } else {
      unlisted.add(site.cost);
    }
  }
  report.unlisted_rows = sites.size() - report.rows.size();
  report.unlisted = summed(unlisted, steady_steps);
  report.all = summed(all, steady_steps);
  if (std::ranges::any_of(profile.trace.labels, has_strides))
    add_framework_rows(profile, options, report);
  return report;
}

}  // namespace opscope
