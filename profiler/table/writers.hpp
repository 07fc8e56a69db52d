#pragma once

#include "profiler/table/result.hpp"

namespace opscope {

struct TextStyle {
  size_t width = 100;
  bool colour = false;
};

struct CsvStyle {
  char delimiter = ',';
  bool decimal_comma = false;
  bool bom = false;
  bool guards_formulas = true;  ///< by an apostrophe, which only a spreadsheet hides
};

/// Warnings are left to the caller, except in JSON and Markdown, which travel without a terminal.
std::string to_text(const Result& result, const TextStyle& style = {});
std::string to_markdown(const Result& result);
std::string to_json(const Result& result);
std::string to_csv(const Table& table, const CsvStyle& style = {});

/// The pieces, for output that is too large to hold as a table.
std::string csv_header(const std::vector<Column>& columns, const CsvStyle& style);
std::string csv_row(const Row& row, const CsvStyle& style);
std::string csv_cell(const Value& value, const CsvStyle& style);
std::string json_value(const Value& value);
std::string json_environment(const Environment& environment);

}  // namespace opscope
