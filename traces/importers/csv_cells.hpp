#pragma once

#include <array>

#include "traces/importers/tables.hpp"

namespace opscope {

constexpr std::array kCsvColumns{
    "event",  "total_ms", "calls",     "cache_hits", "cache_misses", "min_ms", "max_ms", "ave_ms",
    "p50_ms", "p99_ms",   "onednn_ms", "reorder_ms", "create_ms",    "ratio",  "depth"};

struct CsvRecord {
  size_t line = 0;
  std::array<std::string, kCsvColumns.size()> cells;  ///< empty where the file lacks the column
};

/// A title without its case and punctuation: "Total (ms)" is "total_ms".
std::string column_key(std::string_view cell);
/// Of a header whose titles hold no comma or semicolon.
char separator_in(std::string_view header);

/// The cells of one line; none if a quote is not closed.
std::vector<std::string> csv_cells(std::string_view line, char separator);

/// The header's cells as keys ("Total ms" is "total_ms"), and its separator; no cells if it has
/// none.
std::pair<std::vector<std::string>, char> csv_header_keys(std::string_view line);

/// The records after the header line, however a spreadsheet has saved them.
std::vector<CsvRecord> read_csv_records(const Lines& lines, size_t header, TableBuilder& table);

}  // namespace opscope
