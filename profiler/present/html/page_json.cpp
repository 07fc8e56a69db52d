#include "profiler/present/html/page_json.hpp"

#include "profiler/present/terms.hpp"
#include "profiler/table/display.hpp"
#include "traces/support/text.hpp"

namespace opscope::present {

std::string page_text(std::string_view text, size_t width) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) lines.push_back(printable(line));
  const std::string whole = join(lines, "\n");
  return whole.size() <= width ? whole : std::string(whole_characters(whole, width)) + "…";
}

std::string script_text(const Json& json) {
  std::string text;
  for (const char c : printable_json(json.dump(-1, ' ', false, Json::error_handler_t::replace)))
    c == '<' ? text.append("\\u003c") : text.append(1, c);
  return text;
}

Json remarks_json(const Remarks& remarks) {
  constexpr size_t kListedRemarks = 100;
  Json list = Json::array();
  for (const auto& [label, text] : remarks) {
    if (list.size() < kListedRemarks && !label.empty())
      list.push_back(Json::array({page_text(label, kWidestCell), page_text(text)}));
  }
  return list;
}

Json table_json(const Table& table, bool ends_with_sum) {
  Json columns = Json::array();
  for (const DisplayColumn& shown : display_columns(table)) {
    const Column& column = table.columns[shown.index];
    const bool is_ms = column.unit == Unit::Milliseconds || column.unit == Unit::Change;
    Json cells = Json::array(), values = Json::array();
    for (size_t row = 0; row < table.rows.size(); ++row) {
      cells.push_back(page_text(shown.cells[row], kWidestCell));
      const auto number = as_number(table.rows[row][shown.index]);
      values.push_back(number ? Json(*number) : Json());
    }
    columns.push_back({{"key", column.key},
                       {"title", shown.title + (is_ms ? " (ms)" : "")},
                       {"meaning", explain_column(column.key)},
                       {"cells", cells},
                       {"values", shown.is_text ? Json() : values}});
  }
  return {{"columns", columns}, {"endsWithSum", ends_with_sum}};
}

Json fix_json(const FixOption& option) {
  return {{"lead", fix_lead(option)},
          {"code", join(option.instructions.code, "\n")},
          {"remark", option.instructions.remark},
          {"copy", pasteable(option.instructions)}};
}

}  // namespace opscope::present
