#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "profiler/table/writers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

/// Fifteen digits keep all that a double knows, and drop the noise of its binary sums.
std::string number_text(double number) {
  constexpr int kDigits = 15;
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), number, std::chars_format::general, kDigits).ptr};
}

std::string json_text(std::string_view raw) {
  std::string quoted = "\"";
  for (const char c : valid_utf8(raw)) {
    if (c == '"' || c == '\\') {
      quoted += {'\\', c};
    } else if (static_cast<unsigned char>(c) < 0x20 || c == 0x7F) {
      quoted += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

std::string json_member(std::string_view key, std::string_view json) {
  return fmt::format("{}: {}", json_text(key), json);
}

std::string json_list(const std::vector<std::string>& items) {
  return items.empty() ? "[]" : "[\n    " + join(items, ",\n    ") + "\n  ]";
}

std::string json_rows(const Table& table) {
  std::vector<std::string> rows;
  for (const Row& row : table.rows) {
    std::vector<std::string> members;
    members.reserve(row.size());
    for (size_t i = 0; i < row.size(); ++i) {
      members.push_back(json_member(table.columns[i].key, json_value(row[i])));
    }
    rows.push_back("{" + join(members, ", ") + "}");
  }
  return json_list(rows);
}

std::string json_presentation(const Result& result) {
  const auto columns = [](const Table& table) {
    std::vector<std::string> all;
    for (const Column& c : table.columns) {
      all.push_back(fmt::format("[{}, {}, {}, {}]", json_text(c.key), json_text(c.title),
                                static_cast<int>(c.unit), json_text(c.shown_before)));
    }
    return "[" + join(all, ", ") + "]";
  };
  const auto remarks = [](const std::vector<Result::Remark>& list) {
    std::vector<std::string> all;
    for (const auto& [label, text] : list)
      all.push_back(fmt::format("[{}, {}]", json_text(label), json_text(text)));
    return "[" + join(all, ", ") + "]";
  };
  std::vector<std::string> tables{fmt::format(R"(["rows", "", {}])", columns(result.table))};
  for (const Section& s : result.sections)
    tables.push_back(
        fmt::format("[{}, {}, {}]", json_text(s.key), json_text(s.title), columns(s.table)));
  return fmt::format(R"({{"summary": {}, "footer": {}, "tables": [{}]}})", remarks(result.summary),
                     remarks(result.footer), join(tables, ", "));
}

}  // namespace

std::string json_value(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return json_text(*text);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* count = std::get_if<int64_t>(&value)) return std::to_string(*count);
  const auto* number = std::get_if<double>(&value);
  return number != nullptr && std::isfinite(*number) ? number_text(*number) : "null";
}

std::string json_environment(const Environment& environment) {
  const auto members_of = [](const NamedTexts& texts) {
    std::vector<std::string> members;
    for (const auto& [key, text] : texts) members.push_back(json_member(key, json_text(text)));
    return members;
  };
  std::vector<std::string> members = members_of(environment.facts);
  members.push_back(
      json_member("variables", "{" + join(members_of(environment.variables), ", ") + "}"));
  if (!environment.notes.empty())
    members.push_back(json_member("notes", "{" + join(members_of(environment.notes), ", ") + "}"));
  return "{" + join(members, ", ") + "}";
}

std::string to_json(const Result& result) {
  std::vector<std::string> totals;
  totals.reserve(result.totals.size());
  for (const auto& [key, value] : result.totals) {
    totals.push_back(json_member(key, json_value(value)));
  }
  std::vector<std::string> warnings(result.warnings.size());
  std::ranges::transform(result.warnings, warnings.begin(), json_text);
  std::vector<std::string> members{json_member("schema", "1"),
                                   json_member("environment", json_environment(result.environment)),
                                   json_member("totals", "{" + join(totals, ", ") + "}"),
                                   json_member("rows", json_rows(result.table))};
  if (!result.measured_by.empty())
    members.insert(members.begin() + 1, json_member("measured_by", json_text(result.measured_by)));
  for (const Section& section : result.sections) {
    members.push_back(json_member(section.key, json_rows(section.table)));
  }
  members.push_back(json_member("warnings", json_list(warnings)));
  if (!result.measured_by.empty())
    members.push_back(json_member("presentation", json_presentation(result)));
  return "{\n  " + join(members, ",\n  ") + "\n}\n";
}

}  // namespace opscope
