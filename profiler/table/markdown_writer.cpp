#include "profiler/table/display.hpp"
#include "profiler/table/writers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

/// Keeps text from becoming markup, HTML, a mention or a link to an issue.
std::string escaped(std::string_view text) {
  std::string safe;
  for (; text.starts_with(' '); text.remove_prefix(1)) safe += "&nbsp;";
  const auto is_word = [&](size_t i) {
    return i < text.size() && std::isalnum(text[i] & 0x7F) != 0;
  };
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool inside_word = i > 0 && is_word(i - 1) && is_word(i + 1);
    if (c == '<' || c == '>' || c == '&') {
      safe += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
    } else if (c == '@' || c == '#') {
      safe += c + std::string("&#8203;");
    } else {
      if (contains("\\`*[]|~$", text.substr(i, 1)) || (c == '_' && !inside_word)) safe += '\\';
      safe += c;
    }
  }
  return safe;
}

std::string remarks_markdown(const std::vector<Result::Remark>& remarks) {
  std::string list;
  for (const auto& [label, text] : remarks) {
    if (text.empty()) continue;
    list += label.empty() ? "-" : "- **" + escaped(printable(label)) + "**";
    bool is_in_code = false;
    for (const std::string_view line : split(text, '\n')) {
      const bool is_code = line.starts_with("  ");
      if (is_code != is_in_code) list += is_code ? "\n" : "\n\n ";
      // With its own two blanks, a line of code is four deeper than the item's text.
      list += is_code ? "\n    " + printable(line) : " " + escaped(printable(line));
      is_in_code = is_code;
    }
    list += '\n';
  }
  return list;
}

std::string table_markdown(const Table& table) {
  const auto columns = display_columns(table);
  if (columns.empty()) return {};
  std::string lines = "|";
  for (const DisplayColumn& column : columns) lines += " " + escaped(column.title) + " |";
  lines += "\n|";
  for (const DisplayColumn& column : columns) lines += column.is_text ? " --- |" : " ---: |";
  for (size_t row = 0; row < table.rows.size(); ++row) {
    lines += "\n|";
    for (const DisplayColumn& column : columns) lines += " " + escaped(column.cells[row]) + " |";
  }
  return lines + '\n';
}

}  // namespace

std::string to_markdown(const Result& result) {
  std::vector<std::string> parts{remarks_markdown(result.summary), table_markdown(result.table)};
  for (const Section& section : result.sections) {
    if (section.table.rows.empty() || section.title.empty()) continue;
    parts.push_back("**" + escaped(section.title) + "**\n\n" + table_markdown(section.table));
  }
  std::vector<Result::Remark> closing = result.footer;
  for (const std::string& warning : result.warnings)
    closing.emplace_back("Warning", printable(warning));
  parts.push_back(remarks_markdown(closing));
  std::erase(parts, "");
  return join(parts, "\n");
}

}  // namespace opscope
