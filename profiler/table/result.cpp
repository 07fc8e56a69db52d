#include "profiler/table/result.hpp"

#include <algorithm>
#include <stdexcept>

namespace opscope {

std::optional<double> as_number(const Value& value) {
  if (const auto* count = std::get_if<int64_t>(&value)) return static_cast<double>(*count);
  if (const auto* number = std::get_if<double>(&value)) return *number;
  return std::nullopt;
}

std::optional<size_t> Table::find(std::string_view key) const {
  const auto column = std::ranges::find(columns, key, &Column::key);
  if (column == columns.end()) return std::nullopt;
  return static_cast<size_t>(column - columns.begin());
}

const Value& Table::at(size_t row, std::string_view key) const {
  return rows.at(row).at(find(key).value_or(SIZE_MAX));
}

const Value& Result::total(std::string_view key) const {
  for (const auto& [name, value] : totals) {
    if (name == key) return value;
  }
  throw std::out_of_range(std::string(key));
}

}  // namespace opscope
