#pragma once

// Other profilers' summary tables, and our own CSV. They load as traces with totals and no events.

#include "traces/model/trace.hpp"

namespace opscope {

using Lines = std::vector<std::string_view>;

/// Gathers a table's rows, and the lines that should have been rows.
class TableBuilder {
 public:
  TableBuilder(std::string file, std::string_view source);

  /// The rows so far are set aside. `numbers` gives each of the next lines' place in the file.
  void start_part(std::optional<int64_t> rank, std::vector<size_t> numbers);

  Totals& add(Totals row) { return rows_.emplace_back(std::move(row)); }
  std::vector<Totals>& rows() { return rows_; }
  /// `line` counts from 0.
  void skip(size_t line, std::string_view why);
  void warn(std::string_view text);
  [[noreturn]] void fail(size_t line, std::string_view why) const;
  /// Throws if there is no row.
  Trace finish();

 private:
  size_t number_of(size_t line) const {
    return 1 + (line < numbers_.size() ? numbers_[line] : line);
  }

  std::string file_, first_skip_;
  std::optional<int64_t> rank_;
  std::vector<size_t> numbers_;
  std::vector<Totals> rows_;
  uint64_t skipped_ = 0;
  Trace trace_;
};

/// A format that is told by its header line, which can follow any other output.
struct TableFormat {
  std::string_view source;
  bool (*is_header)(std::string_view line);
  void (*read)(const Lines& lines, TableBuilder& table);
  /// What the header starts with. Text before that is a prefix, which other lines may have too.
  std::string_view header_start;
  Framework framework = Framework::Other;
};

/// The format whose header comes first in the text; null if there is none.
const TableFormat* find_table_format(std::string_view text,
                                     const std::vector<const TableFormat*>& formats);
Trace read_table(const TableFormat& format, const std::string& file, std::string_view text);

/// The words between runs of at least `gap` blanks, or tabs.
std::vector<std::string_view> words_of(std::string_view line, size_t gap = 1);
/// A time or a count as a table prints it: not negative, with a point or a comma.
std::optional<double> parse_amount(std::string_view text);
std::optional<int64_t> parse_count(std::string_view text);
/// How many ms one "us", "ms" or "s" is.
std::optional<double> unit_in_ms(std::string_view unit);

}  // namespace opscope
