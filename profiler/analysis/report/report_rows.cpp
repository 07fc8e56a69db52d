#include "profiler/analysis/report/report_rows.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

using Id = ReportField::Id;

template <typename Type>
ReportField::Value field_value(const std::optional<Type>& value) {
  return value ? ReportField::Value(*value) : ReportField::Value();
}

std::vector<ReportField> cost_fields() {
  return {
      {Id::Name, "event"},       {Id::Calls, "calls"},         {Id::Total, "total_ms"},
      {Id::Min, "min_ms"},       {Id::Max, "max_ms"},          {Id::Average, "ave_ms"},
      {Id::Ratio, "ratio"},      {Id::Median, "p50_ms"},       {Id::P99, "p99_ms"},
      {Id::Onednn, "onednn_ms"}, {Id::Reorder, "reorder_ms"},  {Id::Create, "create_ms"},
      {Id::Hits, "cache_hits"},  {Id::Misses, "cache_misses"}, {Id::OnednnRatio, "onednn_ratio"}};
}

const ReportField* field_named(const std::vector<ReportField>& fields, const std::string& name) {
  for (const std::string& key :
       {name, name + "_ms", "cache_" + name, std::string(name == "name" ? "event" : "")}) {
    const auto found = std::ranges::find(fields, key, &ReportField::key);
    if (found != fields.end()) return &*found;
  }
  return nullptr;
}

}  // namespace

ReportField::Value ReportField::of(const ReportRow& row) const {
  const Totals& totals = row.totals;
  switch (id) {
    case Id::Name: return totals.name;
    case Id::Calls: return field_value(totals.calls);
    case Id::Total: return totals.total_ms;
    case Id::Min: return field_value(totals.min_ms);
    case Id::Max: return field_value(totals.max_ms);
    case Id::Average:
      return field_value(
          totals.ave_ms ? totals.ave_ms
                        : ratio(totals.total_ms, static_cast<double>(totals.calls.value_or(0))));
    case Id::Ratio: return field_value(row.ratio);
    case Id::Median: return field_value(totals.p50_ms);
    case Id::P99: return field_value(totals.p99_ms);
    case Id::Onednn: return field_value(totals.onednn_ms);
    case Id::Reorder: return field_value(totals.reorder_ms);
    case Id::Create: return field_value(totals.create_ms);
    case Id::Hits: return field_value(totals.cache_hits);
    case Id::Misses: return field_value(totals.cache_misses);
    case Id::OnednnRatio:
      return totals.onednn_ms
                 ? field_value(ratio(std::min(*totals.onednn_ms, totals.total_ms), totals.total_ms))
                 : Value();
    case Id::KeyName: return key_index < row.names.size() ? Value(row.names[key_index]) : Value();
    case Id::Flops: return field_value(row.gflop_per_s);
    case Id::Bandwidth: return field_value(row.gb_per_s);
    case Id::PageFaults:
      return row.page_faults ? Value(static_cast<int64_t>(*row.page_faults)) : Value();
    case Id::Allocated: return field_value(row.allocated_mb);
    case Id::PeakShare: return field_value(row.peak_share);
    case Id::Cores: return field_value(row.cores_used);
    case Id::Device: return field_value(totals.device_ms);
    case Id::Self: return row.self_ms;
    case Id::Depth: return row.depth;
    case Id::Kind: return row.kind ? Value(std::string(to_string(*row.kind))) : Value();
  }
  return {};
}

std::vector<ReportField> flat_fields(const std::vector<GroupKey>& keys) {
  std::vector<ReportField> fields = cost_fields();
  for (size_t i = 0; keys.size() > 1 && i < keys.size(); ++i)
    fields.push_back({Id::KeyName, std::string(info(keys[i]).name), i});
  return fields;
}

std::vector<ReportField> tree_fields() {
  std::vector<ReportField> fields = cost_fields();
  fields.insert(fields.end(), {{Id::Self, "self_ms"}, {Id::Depth, "depth"}, {Id::Kind, "kind"}});
  return fields;
}

std::string others_name(size_t count) { return fmt::format("({})", counted(count, "other")); }

RowOrder::RowOrder(const std::vector<ReportField>& fields, const std::string& option) {
  const auto parts = split(option, ':');
  const ReportField* field = field_named(fields, option.empty() ? "total" : lowercase(parts[0]));
  if (field == nullptr || parts.size() > 2 ||
      (parts.size() == 2 && parts[1] != "asc" && parts[1] != "desc")) {
    std::vector<std::string> keys;
    for (const ReportField& known : fields) keys.push_back(known.key);
    throw Error("--sort: '{}' is not COLUMN, COLUMN:asc or COLUMN:desc; the columns are {}", option,
                join(keys, ", "));
  }
  field_ = *field;
  const bool is_text = field->id == Id::Name || field->id == Id::KeyName || field->id == Id::Kind;
  ascending_ = parts.size() == 2 ? parts[1] == "asc" : is_text;
}

std::vector<size_t> RowOrder::of(const std::vector<ReportRow>& rows) const {
  std::vector<ReportField::Value> values;
  values.reserve(rows.size());
  for (const ReportRow& row : rows) values.push_back(field_.of(row));
  std::vector<size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::stable_sort(order, [&](size_t a, size_t b) { return before(values[a], values[b]); });
  return order;
}

bool RowOrder::before(const ReportField::Value& a, const ReportField::Value& b) const {
  if (a.index() == 0 || b.index() == 0) return b.index() == 0 && a.index() != 0;
  const auto* text_a = std::get_if<std::string>(&a);
  const auto* text_b = std::get_if<std::string>(&b);
  if (text_a == nullptr || text_b == nullptr) return ascending_ ? a < b : b < a;
  // "layer2" comes before "layer10".
  const int order = strverscmp(text_a->c_str(), text_b->c_str());
  return ascending_ ? order < 0 : order > 0;
}

}  // namespace opscope
