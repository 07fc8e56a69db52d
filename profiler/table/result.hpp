#pragma once

// What an analysis returns. Every output format and the viewer draw these same rows.

#include <variant>

#include "profiler/table/environment.hpp"
#include "traces/support/quantities.hpp"

namespace opscope {

/// monostate is "the source cannot tell", which is never the same as 0.
using Value = std::variant<std::monostate, bool, int64_t, double, std::string>;

template <typename Type>
Value or_unknown(const std::optional<Type>& value) {
  return value ? Value(*value) : Value();
}
template <typename Type>
Value known_if(bool known, const Type& value) {
  return known ? Value(value) : Value();
}
inline Value text_or_unknown(std::string_view text) {
  return known_if(!text.empty(), std::string(text));
}
std::optional<double> as_number(const Value& value);

/// A Figure has four significant digits, whatever its size.
enum class Unit : uint8_t {
  Text,
  Count,
  Milliseconds,
  Ratio,
  Bytes,
  Number,
  Factor,
  Change,
  Figure
};

struct Column {
  std::string key;    ///< in CSV and JSON
  std::string title;  ///< for people; empty to keep the column out of their tables
  Unit unit = Unit::Text;
  /// On a narrow terminal, columns with the highest number go first; 0 always stays.
  int expendability = 0;
  /// Shows the column before the one with this key. In CSV, later additions must come last.
  std::string shown_before;
};

using Row = std::vector<Value>;

struct Table {
  std::vector<Column> columns;
  std::vector<Row> rows;

  std::optional<size_t> find(std::string_view key) const;
  /// Throws std::out_of_range for an unknown key.
  const Value& at(size_t row, std::string_view key) const;
};

/// A further table for people and JSON; CSV holds the main table alone.
struct Section {
  std::string key;
  std::string title;  ///< empty to keep it for JSON and the viewer
  Table table;
};

struct Result {
  Environment environment;
  std::vector<std::pair<std::string, Value>> totals;
  Table table;
  std::vector<Section> sections;
  std::vector<std::string> warnings;
  /// Sentences for people, above and below the tables: a short label and its text.
  using Remark = std::pair<std::string, std::string>;
  std::vector<Remark> summary, footer;
  /// The command that measured it. Such a result cannot be worked out again from a trace, so its
  /// JSON also holds its titles and sentences, and can be read back whole.
  std::string measured_by;

  /// Throws std::out_of_range for an unknown key.
  const Value& total(std::string_view key) const;
};

}  // namespace opscope
