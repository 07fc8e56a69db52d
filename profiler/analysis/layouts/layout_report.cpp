#include "profiler/analysis/layouts/layout_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "layouts/names.hpp"
#include "profiler/analysis/report/report_rows.hpp"
#include "traces/support/statistics.hpp"
#include "traces/support/text.hpp"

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
    if (c.is_avoidable) site.cost.avoidable_ms += ms;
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

class LayoutReporter {
 public:
  LayoutReporter(const Profile& profile, const Selection& selection) : profile_(&profile) {
    for (const Step& step : profile.steps.all())
      steady_steps_ += step.steady && selection.holds(step) ? 1 : 0;
  }

  Value per_step(const Sum& ms) const {
    return known_if(steady_steps_ > 0, ms.value() / steady_steps_);
  }

  Table conversions_table(const std::vector<Site>& sites, size_t top) const {
    Table table{{{"role", "Role", Unit::Text, 4},
                 {"cause", "Cause"},
                 {"from", ""},
                 {"to", ""},
                 {"shape", "Shape"},
                 {"op", "Op", Unit::Text, 1},
                 {"calls", "Calls", Unit::Count},
                 {"total_ms", "Total", Unit::Milliseconds},
                 {"bytes", "Bytes", Unit::Bytes, 3},
                 {"gb_per_s", "GB/s", Unit::Number, 2},
                 {"padding", "Pad", Unit::Ratio, 3},
                 {"evidence", ""},
                 {"from_name", "From", Unit::Text, 0, "Shape"},
                 {"to_name", "To", Unit::Text, 0, "Shape"},
                 {"avoidable_ms_per_step", "", Unit::Milliseconds}}};
    Cost others;
    for (const Site& site : sites) {
      top == 0 || table.rows.size() < top ? table.rows.push_back(row_of(site))
                                          : others.add(site.cost);
    }
    if (others.calls > 0) {
      const std::string name = others_name(sites.size() - top);
      table.rows.push_back({{},
                            {},
                            {},
                            {},
                            name,
                            {},
                            others.calls,
                            others.total_ms.value(),
                            {},
                            {},
                            {},
                            {},
                            {},
                            {},
                            per_step(others.avoidable_ms)});
    }
    return table;
  }

  Table from_to_table(const std::vector<Site>& sites) const {
    std::map<std::array<std::string, 4>, Cost> pairs;
    for (const Site& site : sites) {
      const auto [from, to] = shown_names(profile_->trace, *site.example);
      pairs[{from, to, std::string(to_string(site.example->role)),
             std::string(to_string(site.example->cause))}]
          .add(site.cost);
    }
    Table table{{{"from_name", "From"},
                 {"to_name", "To"},
                 {"role", "Role"},
                 {"cause", "Cause"},
                 {"calls", "Calls", Unit::Count},
                 {"total_ms", "Total", Unit::Milliseconds},
                 {"avoidable_ms_per_step", "Avoidable/step", Unit::Milliseconds}}};
    for (const auto& [names, cost] : pairs) {
      table.rows.push_back({names[0], names[1], names[2], names[3], cost.calls,
                            cost.total_ms.value(), per_step(cost.avoidable_ms)});
    }
    std::ranges::stable_sort(table.rows, std::greater(), [](const Row& row) { return row[5]; });
    return table;
  }

 private:
  Row row_of(const Site& site) const {
    const Trace& trace = profile_->trace;
    const Conversion& c = *site.example;
    const Descriptor& reorder = trace.descriptor(c.event);
    const auto tag = [](const TensorDesc* tensor) {
      return tensor != nullptr ? text_or_unknown(tensor->layout()) : Value();
    };
    const auto bytes = moved_bytes(reorder);
    const double ms = site.cost.total_ms.value();
    std::optional<double> padding;
    for (const TensorDesc& tensor : reorder.tensors)
      padding = std::max(padding, padding_share(tensor));
    const auto [from, to] = shown_names(trace, c);
    return {std::string(to_string(c.role)),
            std::string(to_string(c.cause)),
            tag(reorder.source()),
            tag(reorder.destination()),
            reorder.shape,
            text_or_unknown(culprit_name(trace, profile_->nesting, c)),
            site.cost.calls,
            ms,
            or_unknown(bytes),
            known_if(bytes && ms > 0,
                     bytes.value_or(0) * static_cast<double>(site.cost.calls) / (ms * 1e6)),
            or_unknown(padding),
            std::string(c.is_exact ? "exact" : "inferred"),
            text_or_unknown(from),
            text_or_unknown(to),
            per_step(site.cost.avoidable_ms)};
  }

  const Profile* profile_;
  double steady_steps_ = 0;
};

}  // namespace

Table time_by_layout_pair(const Result& report) {
  const Table& by_cause = report.sections.front().table;
  std::map<std::pair<Value, Value>, Sum> pairs;
  for (size_t row = 0; row < by_cause.rows.size(); ++row) {
    pairs[{by_cause.at(row, "from_name"), by_cause.at(row, "to_name")}] +=
        as_number(by_cause.at(row, "total_ms")).value_or(0);
  }
  Table table{
      {{"from_name", "From"}, {"to_name", "To"}, {"total_ms", "Total", Unit::Milliseconds}}};
  for (const auto& [names, ms] : pairs)
    table.rows.push_back({names.first, names.second, ms.value()});
  std::ranges::stable_sort(table.rows, std::greater(), [](const Row& row) { return row[2]; });
  return table;
}

Result layout_report(const Profile& profile, const Conversions& conversions,
                     const LayoutOptions& options) {
  profile.trace.require_primitives("layouts");
  options.selection.check(profile);
  const std::vector<Site> sites = collect_sites(profile, conversions, options.selection);
  const LayoutReporter reporter(profile, options.selection);
  Cost all;
  for (const Site& site : sites) all.add(site.cost);
  Result result = profile.start_result();
  result.totals = {{"reorder_calls", all.calls},
                   {"reorder_ms", all.total_ms.value()},
                   {"avoidable_ms_per_step", reporter.per_step(all.avoidable_ms)}};
  result.table = reporter.conversions_table(sites, options.top);
  result.sections.push_back({"from_to", "By layout", reporter.from_to_table(sites)});
  result.summary.emplace_back(
      "Reorders", fmt::format("{} in {}, taking {}", with_thousands(all.calls),
                              options.selection.describe(), format_duration(all.total_ms.value())));
  if (sites.empty()) return result;

  std::string avoidable = "unknown per step, as there is no steady step";
  if (const auto ms = as_number(reporter.per_step(all.avoidable_ms))) {
    avoidable = fmt::format("at most {} a steady step ({})", format_duration(*ms),
                            profile.share_of_step(*ms));
    if (const auto unexplained = as_number(reporter.per_step(all.unexplained_ms)); unexplained > 0)
      avoidable +=
          fmt::format(", besides {} whose cause is unknown", format_duration(*unexplained));
  }
  if (conversions.is_training)
    avoidable += "; training changes the weights, so their reorders are needed";
  result.summary.emplace_back("Avoidable", avoidable);
  const bool is_exact =
      std::ranges::all_of(sites, [](const Site& site) { return site.example->is_exact; });
  result.summary.emplace_back("Evidence", is_exact ? "exact, from buffer addresses"
                                                   : "inferred from order, shape and layout");
  result.summary.emplace_back(
      "Table", "the costliest conversions; times in ms, bytes read and written per call");
  return result;
}

}  // namespace opscope
