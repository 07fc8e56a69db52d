// The op profile of TensorFlow Lite's benchmark_model. Its times are those of one mean run. It
// prints the same nodes in several tables, and tables for the start-up and for subgraphs too.

#include <algorithm>

#include "traces/importers/importers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

bool is_tflite_header(std::string_view line) {
  return lowercase(trim(line).substr(0, 11)) == "[node type]" && contains(line, "[avg ms]");
}

std::vector<std::string> bracketed_titles(std::string_view header) {
  std::vector<std::string> titles;
  for (const std::string_view part : split(header, '[')) {
    if (contains(part, "]")) titles.push_back(lowercase(part.substr(0, part.find(']'))));
  }
  return titles;
}

/// A type can hold blanks and numbers, and a name anything, so a row is read from its first share.
std::optional<Totals> read_tflite_row(std::string_view line,
                                      const std::vector<std::string>& titles) {
  const auto words = words_of(line);
  const auto column_of = [&](std::string_view title) {
    return std::ranges::find(titles, title) - titles.begin();
  };
  const auto share =
      std::ranges::find_if(words, [](std::string_view word) { return word.ends_with('%'); });
  const ptrdiff_t first = share - words.begin() - column_of("avg ms");
  const auto word_at = [&](ptrdiff_t column) {
    const auto at = static_cast<size_t>(first + column - 1);
    return column < std::ssize(titles) && at < words.size() ? words[at] : std::string_view();
  };
  if (share == words.end() || first < 1) return std::nullopt;
  const auto ms = parse_amount(word_at(column_of("avg ms")));
  const auto calls = parse_count(word_at(column_of("times called")));
  if (!ms || !calls) return std::nullopt;
  const auto from = [&](std::string_view word) {
    return static_cast<size_t>(word.data() - line.data());
  };
  Totals row{
      .name = std::string(trim(line.substr(0, from(word_at(1))))), .total_ms = *ms, .calls = calls};
  // A node's mean is of one call, and a type's of one run.
  if (column_of("name") == std::ssize(titles)) return row;
  row.total_ms *= static_cast<double>(*calls);
  if (const std::string_view name = word_at(column_of("name")); !name.empty())
    row.layer = trim(line.substr(from(name)));
  return row;
}

struct OpTable {
  /// From the worst to the best.
  enum class Kind : uint8_t { Ignored, Slowest, ByType, ByNode };
  Kind kind = Kind::Ignored;
  size_t header = 0;
};

/// The best table of the last profile of regular runs.
OpTable choose_table(const Lines& lines, TableBuilder& table) {
  using enum OpTable::Kind;
  OpTable best;
  OpTable::Kind titled = ByNode;
  bool is_main_graph = true, has_profile = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = lines[i];
    if (contains(line, "Benchmark Initialization") || contains(line, "Subgraph (index") ||
        contains(line, "Delegate internal"))
      is_main_graph = false;
    if (contains(line, "Regular Benchmark Runs")) {
      if (has_profile) table.warn("it holds several profiles, and only the last was read");
      is_main_graph = has_profile = true;
      best = {};
    }
    if (contains(line, "Top by ")) titled = Slowest;
    if (!is_tflite_header(line)) continue;
    const OpTable::Kind kind = contains(line, "[count]") ? ByType : titled;
    if (is_main_graph && kind > best.kind) best = {kind, i};
    titled = ByNode;
  }
  return best;
}

void read_tflite(const Lines& lines, TableBuilder& table) {
  const auto [kind, header] = choose_table(lines, table);
  if (kind == OpTable::Kind::Ignored)
    return table.skip(
        0, "its tables are of the start-up or of subgraphs, and not of the model's runs");
  if (kind == OpTable::Kind::Slowest)
    table.warn("it lists only the slowest nodes, so the total is too low");
  const auto titles = bracketed_titles(lines[header]);
  for (size_t i = header + 1; i < lines.size(); ++i) {
    const std::string_view line = trim(lines[i]);
    if (line.starts_with("===") || line.starts_with("```") || contains(line, "Timings (") ||
        is_tflite_header(line))
      break;
    if (auto row = read_tflite_row(line, titles)) {
      table.add(std::move(*row));
    } else if (contains(line, "%") || (!line.empty() && !trim(lines[i - 1]).empty() &&
                                       !line.starts_with("Number of nodes"))) {
      table.skip(i, "it does not have the header's columns");
    }
  }
}

}  // namespace

const Importer kTfliteTable = TableFormat{"TensorFlow Lite table", is_tflite_header, read_tflite};

}  // namespace opscope
