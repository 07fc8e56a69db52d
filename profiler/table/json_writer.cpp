#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "profiler/table/writers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

using Json = nlohmann::ordered_json;

/// Fifteen digits keep all that a double knows, and drop the noise of its binary sums.
std::string number_text(double number) {
  constexpr int kDigits = 15;
  if (!std::isfinite(number)) return "null";
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), number, std::chars_format::general, kDigits).ptr};
}

std::string quoted_json(std::string_view text) {
  return printable_json(Json(valid_utf8(text)).dump());
}

/// Json::dump can neither limit the digits nor keep a row on one line. This gives a line to each
/// member of the document, and to each item of a list that is such a member.
void append_json(std::string& out, const Json& json, size_t depth) {
  if (!json.is_structured() || json.empty()) {
    out += json.is_number_float() ? number_text(json.get<double>())
           : json.is_string()     ? quoted_json(json.get_ref<const std::string&>())
                                  : json.dump();
    return;
  }
  const bool has_lines = depth == 0 || (depth == 1 && json.is_array());
  const std::string line_break = has_lines ? '\n' + std::string(2 * depth, ' ') : "";
  out += json.is_object() ? '{' : '[';
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (item != json.begin()) out += has_lines ? "," : ", ";
    if (has_lines) out += line_break + "  ";
    if (json.is_object()) out += quoted_json(item.key()) + ": ";
    append_json(out, *item, depth + 1);
  }
  out += line_break + (json.is_object() ? '}' : ']');
}

Json json_of(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* count = std::get_if<int64_t>(&value)) return *count;
  if (const auto* number = std::get_if<double>(&value)) return *number;
  return nullptr;
}

Json json_of(const NamedTexts& texts) {
  Json object = Json::object();
  // The keys differ, and looking each one up would take quadratic time.
  auto& members = object.get_ref<Json::object_t&>();
  members.reserve(texts.size());
  for (const auto& [key, text] : texts) members.emplace_back(key, text);
  return object;
}

Json json_of(const Environment& environment) {
  Json object = json_of(environment.facts);
  object["variables"] = json_of(environment.variables);
  if (!environment.notes.empty()) object["notes"] = json_of(environment.notes);
  return object;
}

Json json_rows(const Table& table) {
  Json rows = Json::array();
  for (const Row& row : table.rows) {
    Json& object = rows.emplace_back(Json::object());
    for (size_t i = 0; i < row.size(); ++i) object[table.columns[i].key] = json_of(row[i]);
  }
  return rows;
}

Json json_remarks(const std::vector<Result::Remark>& remarks) {
  Json list = Json::array();
  for (const auto& [label, text] : remarks) list.push_back(Json::array({label, text}));
  return list;
}

Json json_heading(const std::string& key, const std::string& title, const Table& table) {
  Json columns = Json::array();
  for (const Column& c : table.columns)
    columns.push_back(Json::array({c.key, c.title, static_cast<int>(c.unit), c.shown_before}));
  return Json::array({key, title, columns});
}

/// What the viewer needs to show a saved result as the command did.
Json json_presentation(const Result& result) {
  Json tables = Json::array();
  tables.push_back(json_heading("rows", "", result.table));
  for (const Section& section : result.sections)
    tables.push_back(json_heading(section.key, section.title, section.table));
  return {{"summary", json_remarks(result.summary)},
          {"footer", json_remarks(result.footer)},
          {"tables", tables}};
}

}  // namespace

std::string json_value(const Value& value) {
  // An export calls this for the times of every event.
  if (const auto* number = std::get_if<double>(&value)) return number_text(*number);
  if (const auto* text = std::get_if<std::string>(&value)) return quoted_json(*text);
  return json_of(value).dump();
}

std::string json_environment(const Environment& environment) {
  std::string line;
  append_json(line, json_of(environment), 1);
  return line;
}

std::string to_json(const Result& result) {
  // An ordered object copies its members as it grows, which would copy every row.
  constexpr size_t kFixedMembers = 7;
  Json document = Json::object();
  document.get_ref<Json::object_t&>().reserve(kFixedMembers + result.sections.size());
  document["schema"] = 1;
  if (!result.measured_by.empty()) document["measured_by"] = result.measured_by;
  document["environment"] = json_of(result.environment);
  Json& totals = document["totals"] = Json::object();
  for (const auto& [key, value] : result.totals) totals[key] = json_of(value);
  document["rows"] = json_rows(result.table);
  for (const Section& section : result.sections) document[section.key] = json_rows(section.table);
  document["warnings"] = result.warnings;
  if (!result.measured_by.empty()) document["presentation"] = json_presentation(result);
  std::string text;
  append_json(text, document, 0);
  return text += '\n';
}

}  // namespace opscope
