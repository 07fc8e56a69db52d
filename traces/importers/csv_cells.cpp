#include "traces/importers/csv_cells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <span>

#include <csv.h>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

constexpr std::string_view kSeparators = ",;\t|: ";

/// The record's quotes must be closed.
std::vector<std::string> cells_of(std::string record, char separator) {
  std::erase(record, '\0');
  std::vector<std::string> cells;
  const auto keep = [](void* text, size_t size, void* kept) {
    static_cast<std::vector<std::string>*>(kept)->emplace_back(
        std::string_view(static_cast<char*>(text), size));
  };
  csv_parser parser{};
  csv_init(&parser, 0);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> buffers(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  csv_set_blk_size(&parser, record.size() + 1);
  csv_set_space_func(&parser, [](unsigned char c) { return c == ' ' ? 1 : 0; });
  csv_set_term_func(&parser, [](unsigned char) { return 0; });
  if (csv_parse(&parser, record.data(), record.size(), keep, nullptr, &cells) < record.size())
    throw std::bad_alloc();
  csv_fini(&parser, keep, nullptr, &cells);
  if (cells.empty()) cells.emplace_back();
  return cells;
}

bool has_odd_quotes(std::string_view line) { return std::ranges::count(line, '"') % 2 == 1; }

/// The record that starts at `line`, which is left at the record's last line.
std::string take_record(const Lines& lines, size_t& line, const TableBuilder& table) {
  const size_t first = line;
  std::string record(lines[line]);
  if (!has_odd_quotes(record)) return record;
  do {
    if (++line == lines.size()) table.fail(first, "a quote is never closed");
    (record += '\n') += lines[line];
  } while (!has_odd_quotes(lines[line]));
  return record;
}

bool are_blank(std::span<const std::string> cells) {
  return std::ranges::all_of(cells, [](const std::string& cell) { return trim(cell).empty(); });
}

}  // namespace

std::string column_key(std::string_view cell) {
  std::string key;
  for (const char c : lowercase(cell)) {
    const bool is_word = is_digit(c) || (c >= 'a' && c <= 'z');
    if (is_word || (!key.empty() && key.back() != '_')) key += is_word ? c : '_';
  }
  if (key.ends_with('_')) key.pop_back();
  return key;
}

char separator_in(std::string_view header) {
  return contains(header, ";") ? ';' : contains(header, ",") ? ',' : '\t';
}

std::vector<std::string> csv_cells(std::string_view line, char separator) {
  return has_odd_quotes(line) ? std::vector<std::string>() : cells_of(std::string(line), separator);
}

std::pair<std::vector<std::string>, char> csv_header_keys(std::string_view line) {
  if (has_odd_quotes(line)) return {};
  for (const char separator : kSeparators) {
    std::vector<std::string> keys = cells_of(std::string(line), separator);
    std::ranges::transform(keys, keys.begin(), column_key);
    const auto ours = std::ranges::count_if(keys, [](const std::string& key) {
      return key.ends_with("_ms") || std::ranges::count(kCsvColumns, key) > 0;
    });
    if (keys.size() > 1 && (ours > 1 || std::ranges::count(keys, "event") > 0))
      return {keys, separator};
  }
  return {};
}

std::vector<CsvRecord> read_csv_records(const Lines& lines, size_t header, TableBuilder& table) {
  const auto [keys, separator] = csv_header_keys(lines[header]);
  std::vector<size_t> places;  // of kCsvColumns in the file; past its keys for one that it lacks
  for (const char* column : kCsvColumns) {
    if (std::ranges::count(keys, column) > 1)
      table.fail(header, fmt::format("the column {} appears twice", column));
    places.push_back(static_cast<size_t>(std::ranges::find(keys, column) - keys.begin()));
  }
  std::vector<CsvRecord> records;
  for (size_t line = header + 1; line < lines.size(); ++line) {
    const size_t first = line;
    std::vector<std::string> cells = cells_of(take_record(lines, line, table), separator);
    const size_t named = std::min(cells.size(), keys.size());
    if (are_blank(std::span(cells).first(named))) continue;
    if (!are_blank(std::span(cells).subspan(named)))
      table.fail(first,
                 "it has more cells than the header; a name or a decimal comma may need quotes");
    if (named < keys.size() && first + 1 == lines.size()) {
      table.skip(first, "the file ends inside it");
      continue;
    }
    CsvRecord& record = records.emplace_back(CsvRecord{first});
    for (size_t i = 0; i < places.size(); ++i) {
      if (places[i] < named) record.cells[i] = std::move(cells[places[i]]);
    }
  }
  return records;
}

}  // namespace opscope
