#include "traces/importers/csv_cells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>  // the library's header forgets it

#define CSV_IO_NO_THREAD
#include <libfccp/csv.h>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

/// The library rejects a quoted line break, so one travels through it as this.
constexpr char kFoldedBreak = '\x1F';
constexpr std::string_view kSeparators = ",;\t|: ";

std::string as_key(std::string_view cell) {
  std::string key;
  for (const char c : lowercase(cell)) {
    const bool is_word = is_digit(c) || (c >= 'a' && c <= 'z');
    if (is_word || (!key.empty() && key.back() != '_')) key += is_word ? c : '_';
  }
  if (key.ends_with('_')) key.pop_back();
  return key;
}

struct Folded {
  std::string text;
  std::vector<size_t> lines;  ///< where each record starts
};

/// One line per record, each with the header's number of cells; empty rows are left out.
Folded folded(const Lines& lines, size_t header, const std::vector<std::string>& keys,
              char separator, TableBuilder& table) {
  Folded result{join(keys, std::string(1, separator)) + '\n'};
  for (size_t i = header + 1; i < lines.size(); ++i) {
    const size_t first = i;
    std::string record;
    size_t cells = 1;
    bool quoted = false;
    bool overflows = false;
    for (;; ++i) {
      for (const char c : lines[i]) {
        quoted = quoted != (c == '"');
        cells += c == separator && !quoted ? 1 : 0;
        if (cells <= keys.size() && c != '\0') record += c;
        overflows |= cells > keys.size() && c != separator && c != ' ' && c != '"';
      }
      if (!quoted) break;
      if (i + 1 == lines.size()) table.fail(first, "a quote is never closed");
      record += kFoldedBreak;
    }
    if (record.find_first_not_of(std::string(" \t\"") + separator) == std::string::npos) continue;
    if (overflows)
      table.fail(first,
                 "it has more cells than the header; a name or a decimal comma may need quotes");
    if (cells < keys.size() && first + 1 == lines.size()) {
      table.skip(first, "the file ends inside it");
      continue;
    }
    result.text += record.append(keys.size() - std::min(cells, keys.size()), separator) + '\n';
    result.lines.push_back(first);
  }
  return result;
}

template <char Separator>
std::vector<CsvRecord> parsed(const Folded& input, TableBuilder& table) {
  using Trim = std::conditional_t<Separator == ' ', io::trim_chars<>, io::trim_chars<' '>>;
  io::CSVReader<kCsvColumns.size(), Trim, io::double_quote_escape<Separator, '"'>> reader(
      "", input.text.data(), input.text.data() + input.text.size());
  std::vector<CsvRecord> records;
  try {
    std::apply(
        [&](auto... names) {
          reader.read_header(io::ignore_extra_column | io::ignore_missing_column, names...);
        },
        kCsvColumns);
    for (const size_t line : input.lines) {
      CsvRecord record{line};
      std::apply([&](auto&... cells) { reader.read_row(cells...); }, record.cells);
      std::ranges::replace(record.cells[0], kFoldedBreak, '\n');
      records.push_back(std::move(record));
    }
  } catch (const io::error::base& error) {
    table.fail(records.size() < input.lines.size() ? input.lines[records.size()] : 0, error.what());
  }
  return records;
}

}  // namespace

std::pair<std::vector<std::string>, char> csv_header_keys(std::string_view line) {
  for (const char separator : kSeparators) {
    std::vector<std::string> keys;
    for (const std::string_view cell : split(line, separator)) keys.push_back(as_key(cell));
    if (keys.size() > 1 && std::ranges::count(keys, "event") > 0) return {keys, separator};
  }
  return {};
}

std::vector<CsvRecord> read_csv_records(const Lines& lines, size_t header, TableBuilder& table) {
  const auto [keys, separator] = csv_header_keys(lines[header]);
  for (const char* column : kCsvColumns) {
    if (std::ranges::count(keys, column) > 1)
      table.fail(header, fmt::format("the column {} appears twice", column));
  }
  const Folded input = folded(lines, header, keys, separator, table);
  // The library takes its separator as a template parameter.
  switch (separator) {
    case ',': return parsed<','>(input, table);
    case ';': return parsed<';'>(input, table);
    case '\t': return parsed<'\t'>(input, table);
    case '|': return parsed<'|'>(input, table);
    case ':': return parsed<':'>(input, table);
    default: return parsed<' '>(input, table);
  }
}

}  // namespace opscope
