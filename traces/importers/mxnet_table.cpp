#include "traces/importers/importers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

bool is_mxnet_header(std::string_view line) {
  return trim(line).starts_with("Name") && contains(line, "Total Count");
}

/// Names can hold blanks and overflow their column, so the numbers are read from the right.
std::optional<Totals> read_row(std::string_view line) {
  constexpr size_t kNumbers = 5;
  const auto words = words_of(line);
  if (words.size() <= kNumbers) return std::nullopt;
  const size_t first = words.size() - kNumbers;
  const auto total_ms = parse_amount(words[first + 1]);
  const auto calls = parse_count(words[first]);
  if (!total_ms || !calls) return std::nullopt;
  return Totals{.name = std::string(
                    trim(line.substr(0, static_cast<size_t>(words[first].data() - line.data())))),
                .total_ms = *total_ms,
                .calls = calls,
                .min_ms = parse_amount(words[first + 2]),
                .max_ms = parse_amount(words[first + 3])};
}

/// The other sections hold memory, or API calls that overlap the operators.
void read_mxnet(const Lines& lines, TableBuilder& table) {
  std::string_view section = "operator";
  std::string_view previous;
  bool in_rows = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = trim(lines[i]);
    if (line.empty() || line.starts_with("--")) continue;
    if (line.starts_with("===")) {
      section = previous;
      in_rows = false;
    } else if (is_mxnet_header(line)) {
      in_rows = section == "operator";
      if (in_rows && !table.rows().empty()) {
        table.warn("it holds several dumps, and only the last was read");
        table.rows().clear();
      }
    } else if (auto row = in_rows ? read_row(line) : std::nullopt) {
      table.add(std::move(*row));
    } else if (in_rows && i > 0 && !trim(lines[i - 1]).empty()) {
      table.skip(i, "it does not end in five numbers");
    }
    previous = line;
  }
}

}  // namespace

const Importer kMxnetTable = TableFormat{"MXNet table", is_mxnet_header, read_mxnet};

}  // namespace opscope
