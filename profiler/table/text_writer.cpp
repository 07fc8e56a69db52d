#include <algorithm>
#include <numeric>

#include "profiler/table/display.hpp"
#include "profiler/table/writers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

/// Below this, dropping a column is better than crowding the names.
constexpr size_t kNarrowestName = 22;

std::string bold(const std::string& text, const TextStyle& style) {
  return style.colour ? "\x1b[1m" + text + "\x1b[0m" : text;
}

std::string blanks(size_t width, size_t used) {
  return std::string(width > used ? width - used : 0, ' ');
}

/// Breaks at blanks, keeps the text's own line breaks, and indents every line but the first.
std::string wrapped(std::string_view text, size_t indent, size_t width) {
  std::string lines;
  for (const std::string_view paragraph : split(text, '\n')) {
    if (!lines.empty()) lines += '\n' + blanks(indent, 0);
    // An indented line is code, and must survive copying.
    if (paragraph.starts_with("  ")) {
      lines += printable(paragraph);
      continue;
    }
    size_t used = indent;
    for (const std::string_view raw : split(paragraph, ' ')) {
      const std::string word = printable(raw);
      if (used > indent && used + 1 + display_width(word) > width) {
        lines += '\n' + blanks(indent, 0);
        used = indent;
      }
      if (used > indent) lines += ' ';
      used += display_width(word) + (used > indent ? 1 : 0);
      lines += word;
    }
  }
  return lines;
}

std::string remarks_text(const std::vector<Result::Remark>& remarks, const TextStyle& style) {
  size_t indent = 0;
  for (const auto& [label, text] : remarks) {
    if (!label.empty()) indent = std::max(indent, display_width(label) + 2);
  }
  std::string lines;
  for (const auto& [label, text] : remarks) {
    if (!text.empty()) {
      lines += bold(printable(label), style) + blanks(indent, display_width(label)) +
               wrapped(text, indent, style.width);
    }
    lines += '\n';
  }
  return lines;
}

class TableLayout {
 public:
  TableLayout(const Table& table, size_t width) : columns_(display_columns(table)) {
    for (const DisplayColumn& column : columns_) {
      size_t widest = display_width(column.title);
      for (const std::string& cell : column.cells) widest = std::max(widest, display_width(cell));
      widths_.push_back(widest);
    }
    if (columns_.empty()) return;
    if (total() > width) gap_ = 1;
    while (total() - spare_in_first() > width && drop_a_column()) {
    }
    if (total() > width) widths_[0] -= std::min(spare_in_first(), total() - width);
  }

  std::string text(size_t row_count, const TextStyle& style) const {
    if (columns_.empty()) return {};
    std::string lines =
        bold(line([](const DisplayColumn& column) { return column.title; }), style) + '\n';
    for (size_t row = 0; row < row_count; ++row) {
      lines += line([&](const DisplayColumn& column) { return column.cells[row]; }) + '\n';
    }
    return lines;
  }

 private:
  size_t total() const {
    return std::accumulate(widths_.begin(), widths_.end(), gap_ * (widths_.size() - 1));
  }

  size_t spare_in_first() const {
    return columns_[0].is_text ? widths_[0] - std::min(widths_[0], kNarrowestName) : 0;
  }

  bool drop_a_column() {
    const auto column = std::ranges::max_element(columns_, {}, &DisplayColumn::expendability);
    if (column->expendability == 0) return false;
    widths_.erase(widths_.begin() + (column - columns_.begin()));
    columns_.erase(column);
    return true;
  }

  template <typename CellOf>
  std::string line(CellOf cell_of) const {
    std::string text;
    for (size_t i = 0; i < columns_.size(); ++i) {
      const std::string cell = cell_of(columns_[i]);
      const std::string padding = blanks(widths_[i], display_width(cell));
      text += blanks(i > 0 ? gap_ : 0, 0) + (columns_[i].is_text ? cell + padding : padding + cell);
      // A long name gets a line to itself rather than lose its end.
      if (display_width(cell) > widths_[i]) text += '\n' + blanks(widths_[i], 0);
    }
    return text.erase(text.find_last_not_of(' ') + 1);
  }

  std::vector<DisplayColumn> columns_;
  std::vector<size_t> widths_;
  size_t gap_ = 2;
};

std::string table_text(const Table& table, const TextStyle& style) {
  if (table.rows.empty()) return {};
  return TableLayout(table, style.width).text(table.rows.size(), style);
}

}  // namespace

std::string to_text(const Result& result, const TextStyle& style) {
  std::vector<std::string> parts{remarks_text(result.summary, style),
                                 table_text(result.table, style)};
  for (const Section& section : result.sections) {
    if (section.table.rows.empty() || section.title.empty()) continue;
    parts.push_back(bold(section.title, style) + '\n' + table_text(section.table, style));
  }
  parts.push_back(remarks_text(result.footer, style));
  std::erase(parts, "");
  return join(parts, "\n");
}

}  // namespace opscope
