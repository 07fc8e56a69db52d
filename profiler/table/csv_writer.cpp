#include <algorithm>

#include "profiler/table/writers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

std::string csv_text(std::string_view raw, const CsvStyle& style) {
  std::string text = printable(raw, "\t\r\n");
  // A spreadsheet would run such a cell as a formula, also after leading blanks.
  const size_t first = text.find_first_not_of(' ');
  if (style.guards_formulas && first != std::string::npos &&
      contains("=+-@\t\r\n", text.substr(first, 1))) {
    text.insert(0, 1, '\'');
  }
  // Quoting every likely separator keeps the cell whole whichever one the reader picks.
  if (text.find_first_of(std::string("\",;\t\r\n") + style.delimiter) == std::string::npos)
    return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace

std::string csv_row(const Row& row, const CsvStyle& style) {
  std::string line;
  for (size_t i = 0; i < row.size(); ++i) {
    if (i > 0) line += style.delimiter;
    line += csv_cell(row[i], style);
  }
  return line += '\n';
}

std::string csv_header(const std::vector<Column>& columns, const CsvStyle& style) {
  Row keys;
  for (const Column& column : columns) keys.emplace_back(column.key);
  return (style.bom ? "\xEF\xBB\xBF" : "") + csv_row(keys, style);
}

std::string csv_cell(const Value& value, const CsvStyle& style) {
  if (const auto* text = std::get_if<std::string>(&value)) return csv_text(*text, style);
  std::string cell = json_value(value);
  if (cell == "null") return {};
  if (style.decimal_comma) std::ranges::replace(cell, '.', ',');
  return cell.find(style.delimiter) == std::string::npos ? cell : '"' + cell + '"';
}

std::string to_csv(const Table& table, const CsvStyle& style) {
  std::string csv = csv_header(table.columns, style);
  for (const Row& row : table.rows) csv += csv_row(row, style);
  return csv;
}

}  // namespace opscope
