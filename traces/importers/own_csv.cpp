// The CSV that `report` writes, also after a spreadsheet has saved it.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "traces/importers/csv_cells.hpp"
#include "traces/importers/importers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

bool has(const std::vector<std::string>& keys, std::string_view key) {
  return std::ranges::find(keys, key) != keys.end();
}

bool is_own_csv_header(std::string_view line) {
  const std::string start = lowercase(line.substr(0, 4096));
  if (!contains(start, "ms") && !contains(start, "event")) return false;
  const auto [keys, separator] = csv_header_keys(line);
  if (has(keys, "total_ms") || has(keys, "duration_ms") || has(keys, "before_ms")) return true;
  // What is left of our header is told what it lacks. Other profilers line theirs up with blanks.
  return separator != ' ' && separator != '\t' && has(keys, "event") &&
         (has(keys, "calls") || has(keys, "start_ms") || has(keys, "ave_ms"));
}

/// Without the blanks and apostrophes that group thousands, and a unit that a cell's format adds.
std::string bare(std::string_view cell) {
  std::string text(trim(cell));
  for (const std::string_view extra :
       {"\xE2\x80\xAF", "\xE2\x80\x99", "\xA0", "ms", "%", " ", "'"}) {
    for (size_t at = text.find(extra); at != std::string::npos; at = text.find(extra))
      text.erase(at, extra.size());
  }
  return text;
}

/// The decimal mark that this number proves, if it proves one: "1,234" does not.
char proven_mark(const std::string& number) {
  const size_t last = number.find_last_of(".,");
  if (last == std::string::npos ||
      number.find_first_not_of("0123456789.,eE+-") != std::string::npos)
    return 0;
  const char mark = number[last];
  const char other = mark == '.' ? ',' : '.';
  if (number.find(other) != std::string::npos) return mark;
  if (number.find(mark) != last) return other;
  const bool could_be_thousands = number.size() - last == 4 && last >= 1 && last <= 3 &&
                                  number[0] != '0' && all_digits(number.substr(last + 1));
  return could_be_thousands ? '\0' : mark;
}

char decimal_mark(const std::vector<CsvRecord>& records, char separator,
                  const TableBuilder& table) {
  char mark = 0;
  std::optional<std::pair<size_t, std::string>> doubtful;
  for (const CsvRecord& record : records) {
    for (size_t i = 1; i < record.cells.size(); ++i) {
      const std::string number = bare(record.cells[i]);
      const char proven = proven_mark(number);
      if (proven != 0 && mark != 0 && proven != mark)
        table.fail(record.line,
                   fmt::format("'{}' has another decimal mark than the numbers before it",
                               record.cells[i]));
      if (proven != 0) mark = proven;
      if (!doubtful && number.find_first_of(separator == ',' ? "," : ".,") != std::string::npos)
        doubtful = {record.line, record.cells[i]};
    }
  }
  if (mark == 0 && doubtful) {
    table.fail(doubtful->first, fmt::format("'{}' could be a decimal or thousands, and no other "
                                            "number tells; save with more decimals",
                                            doubtful->second));
  }
  return mark != 0 ? mark : '.';
}

class RowReader {
 public:
  RowReader(const CsvRecord& record, char mark) : record_(&record), mark_(mark) {}

  std::optional<double> number(std::string_view column) {
    const std::string& cell = record_->cells.at(
        static_cast<size_t>(std::ranges::find(kCsvColumns, column) - kCsvColumns.begin()));
    std::string text = bare(cell);
    const std::string word = lowercase(text);
    if (word.empty() || word == "-" || word == "null" || word == "n/a" || word == "na" ||
        word == "#n/a")
      return std::nullopt;
    std::erase(text, mark_ == '.' ? ',' : '.');
    const auto value = parse_amount(text);
    if (!value && problem.empty())
      problem = fmt::format("{} is '{}', which is not a time or a count", column, cell);
    return value;
  }

  std::optional<int64_t> count(std::string_view column) {
    const auto value = number(column);
    return value ? std::optional(std::llround(*value)) : std::nullopt;
  }

  std::string problem;

 private:
  const CsvRecord* record_;
  char mark_;
};

/// Undoes the apostrophe that keeps a name from being a formula.
std::string name_of(const std::string& cell) {
  const size_t first = cell.find_first_not_of(' ', 1);
  return cell.starts_with('\'') && first != std::string::npos &&
                 contains("=+-@\t\r\n", cell.substr(first, 1))
             ? cell.substr(1)
             : cell;
}

/// How far a sum can be from its terms if each was rounded to the digits that they all show.
double rounding_slack(const std::vector<Totals>& rows) {
  constexpr int kMostDecimals = 6;
  double unit = 1;
  const auto is_whole = [&](const Totals& row) {
    return std::abs(std::remainder(row.total_ms, unit)) < 1e-3 * unit;
  };
  for (int i = 0; i < kMostDecimals && !std::ranges::all_of(rows, is_whole); ++i) unit /= 10;
  return unit / 2 * static_cast<double>(rows.size());
}

void drop_sum_row(TableBuilder& table) {
  auto& rows = table.rows();
  if (rows.size() < 2) return;
  Totals others = rows.front();
  for (size_t i = 1; i + 1 < rows.size(); ++i) others.add(rows[i]);
  const Totals& last = rows.back();
  const std::string name = lowercase(last.name);
  const bool is_named_so = name.empty() || contains(name, "total") || name.starts_with("sum");
  const double gap_ms = std::abs(last.total_ms - others.total_ms);
  // In another language only the numbers tell, and they must be exact.
  const bool seems_so = rows.size() > 2 && last.total_ms > 0 && gap_ms <= 1e-9 * last.total_ms;
  if ((is_named_so && gap_ms <= rounding_slack(rows)) ||
      (seems_so && last.calls && last.calls == others.calls)) {
    table.warn("the last row is the sum of the others, and was left out");
    rows.pop_back();
  } else if (seems_so || name.empty() || contains(name, "total")) {
    table.warn(fmt::format("the last row, '{}', is counted; delete it if it is a sum of the others",
                           last.name));
  }
}

void read_own_csv(const Lines& lines, TableBuilder& table) {
  const auto header =
      static_cast<size_t>(std::ranges::find_if(lines, is_own_csv_header) - lines.begin());
  if (header == lines.size()) return;
  const auto [keys, separator] = csv_header_keys(lines[header]);
  constexpr const char* kOnlyReports =
      "only the CSV of `report` can be read back; open the trace that this came from";
  if (has(keys, "cause")) table.fail(header, kOnlyReports);
  for (const char* column : {"total_ms", "event"}) {
    if (!has(keys, column))
      table.fail(header,
                 fmt::format("it lacks the column {}{}{}", column, has(keys, "calls") ? "" : "; ",
                             has(keys, "calls") ? "" : kOnlyReports));
  }
  const std::vector<CsvRecord> records = read_csv_records(lines, header, table);
  const char mark = decimal_mark(records, separator, table);
  for (const CsvRecord& record : records) {
    if (lowercase(record.cells[0]) == "event" && lowercase(record.cells[1]).starts_with("total")) {
      table.warn(
          fmt::format("the header comes again at line {}; the rows on both sides are added up",
                      record.line + 1));
      continue;
    }
    RowReader cells(record, mark);
    const auto total_ms = cells.number("total_ms");
    const Totals row{name_of(record.cells[0]),
                     {},
                     {},
                     {},
                     total_ms.value_or(0),
                     cells.count("calls"),
                     {},
                     cells.count("cache_hits"),
                     cells.count("cache_misses"),
                     cells.number("min_ms"),
                     cells.number("max_ms"),
                     cells.number("ave_ms"),
                     cells.number("p50_ms"),
                     cells.number("p99_ms"),
                     cells.number("onednn_ms"),
                     cells.number("reorder_ms"),
                     cells.number("create_ms")};
    // A tree's deeper rows lie inside those of depth 0.
    const bool is_nested = cells.count("depth").value_or(0) > 0;
    if (!total_ms || !cells.problem.empty()) {
      table.skip(record.line, cells.problem.empty() ? "total_ms is empty" : cells.problem);
    } else if (!is_nested) {
      table.add(row);
    }
  }
  drop_sum_row(table);
}

}  // namespace

const Importer kOwnCsv = TableFormat{"opscope CSV", is_own_csv_header, read_own_csv};

}  // namespace opscope
