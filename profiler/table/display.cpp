#include "profiler/table/display.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

std::string rounded(double number, int decimals) {
  const double smallest = std::pow(10.0, -decimals);
  if (number == 0) return "0";
  if (std::abs(number) < smallest / 2)
    return fmt::format("{}{:.{}f}", number > 0 ? "<" : ">-", smallest, decimals);
  return fmt::format("{:.{}f}", number, decimals);
}

}  // namespace

int decimals_for(const Table& table, size_t column) {
  double largest = 0;
  for (const Row& row : table.rows) {
    largest = std::max(largest, std::abs(as_number(row[column]).value_or(0)));
  }
  const auto is_whole = [&](const Row& row) {
    return std::abs(std::remainder(as_number(row[column]).value_or(0), 1)) < 1e-9;
  };
  if (table.columns[column].unit == Unit::Number)
    return std::ranges::all_of(table.rows, is_whole) ? 0 : largest >= 10 ? 1 : 2;
  return largest >= 1000 ? 1 : largest >= 10 ? 2 : largest >= 0.1 ? 3 : 4;
}

std::string display_cell(const Value& value, Unit unit, int decimals) {
  if (const auto* text = std::get_if<std::string>(&value)) return printable(*text);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "yes" : "no";
  const auto number = as_number(value);
  if (!number) return unit == Unit::Text ? "" : "-";
  switch (unit) {
    case Unit::Ratio: return format_percent(*number);
    case Unit::Bytes: return format_bytes(*number);
    case Unit::Factor:
      return *number > 0 && *number < 0.005 ? "<0.01x" : fmt::format("{:.2f}x", *number);
    case Unit::Figure: return fmt::format("{:#.4g}", *number);
    case Unit::Change:
      return std::abs(*number) < std::pow(10.0, -decimals) / 2
                 ? "0"
                 : fmt::format("{:+.{}f}", *number, decimals);
    case Unit::Milliseconds:
    case Unit::Number: return rounded(*number, decimals);
    default: return std::abs(*number) <= 0.5 ? "0" : fmt::format("{:.0f}", *number);
  }
}

std::vector<DisplayColumn> display_columns(const Table& table) {
  std::vector<DisplayColumn> shown;
  const auto depth_column = table.find("depth");
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    const bool is_empty = std::ranges::all_of(
        table.rows, [&](const Row& row) { return std::holds_alternative<std::monostate>(row[i]); });
    if (column.title.empty() || (is_empty && !table.rows.empty())) continue;
    DisplayColumn display{column.title, {}, column.unit == Unit::Text, column.expendability, i};
    const int decimals = decimals_for(table, i);
    for (const Row& row : table.rows) {
      const double depth =
          shown.empty() && depth_column ? as_number(row[*depth_column]).value_or(0) : 0;
      display.cells.push_back(std::string(2 * static_cast<size_t>(depth), ' ') +
                              display_cell(row[i], column.unit, decimals));
    }
    shown.insert(std::ranges::find(
                     shown, column.shown_before,
                     [&](const DisplayColumn& other) { return table.columns[other.index].key; }),
                 std::move(display));
  }
  return shown;
}

}  // namespace opscope
