#include "profiler/analysis/report/table_report.hpp"

#include <algorithm>

#include "profiler/analysis/common/name_filter.hpp"
#include "profiler/analysis/report/report_rows.hpp"
#include "traces/support/error.hpp"

namespace opscope {
namespace {

std::string Totals::* field_for(const Trace& trace, const std::vector<GroupKey>& keys) {
  // Our own CSV does not say what its rows were grouped by.
  if (keys.empty() || keys == std::vector{GroupKey::Op} || trace.facts.source == Source::OwnCsv)
    return &Totals::name;
  const auto field = keys.size() > 1               ? nullptr
                     : keys[0] == GroupKey::Layer  ? &Totals::layer
                     : keys[0] == GroupKey::Impl   ? &Totals::impl
                     : keys[0] == GroupKey::Thread ? &Totals::thread
                     : keys[0] == GroupKey::Shape  ? &Totals::shape
                     : keys[0] == GroupKey::Rank   ? &Totals::rank
                                                   : nullptr;
  if (field == nullptr || std::ranges::all_of(trace.totals, &std::string::empty, field))
    trace.require_events("this --by");
  return field;
}

Totals sum_of(std::span<const Totals> rows) {
  Totals sum = rows.front();
  for (const Totals& row : rows.subspan(1)) sum.add(row);
  return sum;
}

}  // namespace

std::vector<Totals> grouped_totals(const Trace& trace, const std::vector<GroupKey>& keys) {
  const auto field = field_for(trace, keys);
  std::vector<Totals> groups;
  std::unordered_map<std::string, size_t> index_of;
  for (const Totals& row : trace.totals) {
    const auto [entry, added] = index_of.try_emplace(row.*field, groups.size());
    if (added) {
      groups.push_back(row);
      groups.back().name = row.*field;
    } else {
      groups[entry->second].add(row);
    }
  }
  return groups;
}

Report table_report(const Profile& profile, const ReportOptions& options) {
  const Trace& trace = profile.trace;
  if (options.tree || !options.selection.is_whole())
    trace.require_events(options.tree ? "--tree" : "--steps or --time");
  std::vector<Totals> groups = grouped_totals(trace, options.keys);
  const NameFilter filter(options.filter);
  std::erase_if(groups, [&](const Totals& row) { return !filter.matches(row.name); });
  Report result{.fields = flat_fields({}),
                .total_ms = groups.empty() ? 0 : sum_of(groups).total_ms};
  if (trace.totals.front().device_ms)
    result.fields.push_back({ReportField::Id::Device, "device_ms"});
  if (groups.empty()) result.warnings.push_back(no_match_warning(options.filter));
  if (!options.keys.empty() && trace.facts.source == Source::OwnCsv)
    result.warnings.emplace_back(
        "--by cannot regroup a CSV; its rows are listed as they were saved");
  const auto row_of = [&](const Totals& totals) {
    return ReportRow{totals, ratio(totals.total_ms, result.total_ms)};
  };
  std::vector<ReportRow> rows;
  for (const Totals& group : groups) rows.push_back(row_of(group));
  std::vector<Totals> others;
  for (const size_t i : RowOrder(result.fields, options.sort).of(rows)) {
    options.top == 0 || result.rows.size() < options.top ? result.rows.push_back(rows[i])
                                                         : others.push_back(groups[i]);
  }
  if (!others.empty()) {
    Totals rest = sum_of(others);
    rest.name = others_name(others.size());
    result.rows.push_back(row_of(rest));
  }
  const Totals all = sum_of(trace.totals);
  result.totals = {.reorder_calls = all.reorder_calls,
                   .create_calls = all.cache_hits,
                   .cache_hits = all.cache_hits,
                   .cache_misses = all.cache_misses,
                   .exec_ms = all.onednn_ms,
                   .reorder_ms = all.reorder_ms,
                   .create_ms = all.create_ms,
                   .summary_table_ms = all.total_ms,
                   .device_ms = all.device_ms};
  add_known(result.totals.create_calls, all.cache_misses);
  return result;
}

}  // namespace opscope
