#include "profiler/table/result_file.hpp"

#include <simdjson.h>

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;
using simdjson::dom::object;

std::string text_of(element value) { return std::string(std::string_view(value)); }

Value value_of(element value) {
  if (value.is_string()) return text_of(value);
  if (value.is_bool()) return bool(value);
  if (value.is_int64()) return int64_t(value);
  return value.is_null() ? Value() : Value(double(value));
}

std::vector<Result::Remark> remarks_of(array list) {
  std::vector<Result::Remark> remarks;
  for (const element remark : list)
    remarks.emplace_back(text_of(remark.at(0)), text_of(remark.at(1)));
  return remarks;
}

Table table_of(array columns, array rows) {
  Table table;
  for (const element column : columns) {
    const uint64_t unit = column.at(2);
    // A later version's unit still shows as a number.
    table.columns.push_back(
        {text_of(column.at(0)), text_of(column.at(1)),
         static_cast<Unit>(std::min<uint64_t>(unit, static_cast<uint64_t>(Unit::Figure))), 0,
         text_of(column.at(3))});
  }
  // The first release's files name that column by its title.
  for (Column& column : table.columns) {
    const auto titled = std::ranges::find(table.columns, column.shown_before, &Column::title);
    if (!column.shown_before.empty() && titled != table.columns.end())
      column.shown_before = titled->key;
  }
  for (const element row : rows) {
    Row& cells = table.rows.emplace_back();
    for (const Column& column : table.columns) cells.push_back(value_of(row[column.key]));
  }
  return table;
}

}  // namespace

Result read_result_file(const std::string& file, std::string_view json) {
  if (json.starts_with("\xEF\xBB\xBF")) json.remove_prefix(3);
  simdjson::dom::parser parser;
  Result result;
  const char* part = "JSON";
  try {
    const element root = parser.parse(simdjson::padded_string(json));
    result.measured_by = text_of(root[part = "measured_by"]);
    for (const auto [key, value] : object(root[part = "environment"])) {
      if (value.is_string())
        result.environment.set(key, key == "command" ? without_secrets(value) : text_of(value));
      if (!value.is_object()) continue;
      for (const auto [name, text] : object(value))
        (key == "notes" ? result.environment.notes : result.environment.variables)
            .emplace_back(name, text_of(text));
    }
    for (const auto [key, value] : object(root[part = "totals"]))
      result.totals.emplace_back(key, value_of(value));
    for (const element warning : array(root[part = "warnings"]))
      result.warnings.push_back(text_of(warning));
    const element presentation = root[part = "presentation"];
    result.summary = remarks_of(presentation["summary"]);
    result.footer = remarks_of(presentation["footer"]);
    part = "rows";
    for (const element entry : array(presentation["tables"])) {
      const std::string key = text_of(entry.at(0));
      Table table = table_of(entry.at(2), root[key]);
      if (key == "rows") {
        result.table = std::move(table);
      } else {
        result.sections.push_back({key, text_of(entry.at(1)), std::move(table)});
      }
    }
  } catch (const simdjson::simdjson_error& error) {
    throw Error("{}: cannot read this result's {}: {}", file, part, error.what());
  }
  return result;
}

}  // namespace opscope
