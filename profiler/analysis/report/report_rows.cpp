#include "profiler/analysis/report/report_rows.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {

std::vector<Column> cost_columns(bool rows_are_ops) {
  const auto for_ops = [&](const char* title) { return rows_are_ops ? title : ""; };
  return {{"event", "Event"},
          {"calls", "Calls", Unit::Count},
          {"total_ms", "Total", Unit::Milliseconds},
          {"min_ms", "Min", Unit::Milliseconds, 5},
          {"max_ms", "Max", Unit::Milliseconds, 4},
          {"ave_ms", "Ave", Unit::Milliseconds},
          {"ratio", "Ratio", Unit::Ratio},
          {"p50_ms", "", Unit::Milliseconds, 0, "Ratio"},
          {"p99_ms", "", Unit::Milliseconds},
          {"onednn_ms", "", Unit::Milliseconds},
          {"reorder_ms", for_ops("Reorder"), Unit::Milliseconds, 1},
          {"create_ms", "Create", Unit::Milliseconds, 2},
          {"cache_hits", "Hits", Unit::Count, 3},
          {"cache_misses", "Misses", Unit::Count, 2},
          {"onednn_ratio", for_ops("oneDNN"), Unit::Ratio, 1, "Reorder"}};
}

Value ratio(double part, double whole) { return known_if(whole > 0, part / whole); }

Row cost_row(const Totals& totals, double all_ms) {
  return {totals.name,
          or_unknown(totals.calls),
          totals.total_ms,
          or_unknown(totals.min_ms),
          or_unknown(totals.max_ms),
          totals.ave_ms ? Value(*totals.ave_ms)
                        : ratio(totals.total_ms, static_cast<double>(totals.calls.value_or(0))),
          ratio(totals.total_ms, all_ms),
          or_unknown(totals.p50_ms),
          or_unknown(totals.p99_ms),
          or_unknown(totals.onednn_ms),
          or_unknown(totals.reorder_ms),
          or_unknown(totals.create_ms),
          or_unknown(totals.cache_hits),
          or_unknown(totals.cache_misses),
          totals.onednn_ms ? ratio(std::min(*totals.onednn_ms, totals.total_ms), totals.total_ms)
                           : Value()};
}

std::string others_name(size_t count) { return fmt::format("({})", counted(count, "other")); }

RowOrder::RowOrder(const Table& table, const std::string& option) {
  const auto parts = split(option, ':');
  const std::string name = option.empty() ? "total" : lowercase(parts[0]);
  for (const std::string& key :
       {name, name + "_ms", "cache_" + name, std::string(name == "name" ? "event" : "")}) {
    if (!column_) column_ = table.find(key);
  }
  if (!column_ || parts.size() > 2 ||
      (parts.size() == 2 && parts[1] != "asc" && parts[1] != "desc")) {
    std::vector<std::string> keys;
    for (const Column& column : table.columns) keys.push_back(column.key);
    throw Error("--sort: '{}' is not COLUMN, COLUMN:asc or COLUMN:desc; the columns are {}", option,
                join(keys, ", "));
  }
  ascending_ = parts.size() == 2 ? parts[1] == "asc" : table.columns[*column_].unit == Unit::Text;
}

std::vector<size_t> RowOrder::of(const std::vector<Row>& rows) const {
  std::vector<size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0U);
  const size_t column = column_.value_or(0);
  std::ranges::stable_sort(
      order, [&](size_t a, size_t b) { return before(rows[a][column], rows[b][column]); });
  return order;
}

bool RowOrder::before(const Value& a, const Value& b) const {
  if (a.index() == 0 || b.index() == 0) return b.index() == 0 && a.index() != 0;
  const auto* text_a = std::get_if<std::string>(&a);
  const auto* text_b = std::get_if<std::string>(&b);
  if (text_a == nullptr || text_b == nullptr) return ascending_ ? a < b : b < a;
  // "layer2" comes before "layer10".
  const int order = strverscmp(text_a->c_str(), text_b->c_str());
  return ascending_ ? order < 0 : order > 0;
}

}  // namespace opscope
