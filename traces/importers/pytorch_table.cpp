// key_averages().table(). Its rows nest, so only the Self column adds up.

#include <algorithm>

#include "traces/importers/importers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

bool is_pytorch_header(std::string_view line) {
  return trim(line).starts_with("Name") && contains(line, "Self CPU");
}

/// Every cell has a unit of its own. PyTorch 1 can take a child's time from the wrong parent, whose
/// self time is then negative; the rows add up only with it.
std::optional<double> parse_time_ms(std::string_view cell) {
  const double sign = cell.starts_with('-') ? -1 : 1;
  if (sign < 0) cell.remove_prefix(1);
  const size_t unit_at = std::min(cell.find_first_not_of("0123456789.,"), cell.size());
  const auto amount = parse_amount(cell.substr(0, unit_at));
  const auto unit_ms = unit_in_ms(trim(cell.substr(unit_at)));
  return amount && unit_ms ? std::optional(sign * *amount * *unit_ms) : std::nullopt;
}

size_t column_of(const std::vector<std::string_view>& header, std::string_view name,
                 std::string_view older_name) {
  return static_cast<size_t>(
      std::ranges::find_if(
          header, [&](std::string_view title) { return title == name || title == older_name; }) -
      header.begin());
}

/// Tables are usually cut to a few rows, and the footer knows the rest.
void add_remainder(TableBuilder& table, double footer_ms) {
  double listed_ms = 0;
  for (const Totals& row : table.rows()) listed_ms += row.total_ms;
  constexpr double kRounding = 1e-3;
  if (footer_ms == 0) {
    table.warn("the table has no footer, so rows may be missing from the total");
  } else if (footer_ms - listed_ms > kRounding * footer_ms) {
    table.add({.name = "(rows not listed)", .total_ms = footer_ms - listed_ms});
  }
}

void read_pytorch(const Lines& lines, TableBuilder& table) {
  constexpr std::string_view kFooter = "Self CPU time total:";
  std::vector<std::string_view> header;
  double footer_ms = 0;
  int rules = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = trim(lines[i]);
    if (is_pytorch_header(line)) {
      if (!table.rows().empty()) table.warn("it holds several tables, and only the last was read");
      table.rows().clear();
      header = words_of(line, 2);
      footer_ms = 0;
      rules = 0;
      if (column_of(header, "Self CPU", "Self CPU total") == header.size())
        table.fail(i, "the columns have run together; keep two blanks between them");
    } else if (line.starts_with(kFooter)) {
      footer_ms = parse_time_ms(trim(line.substr(kFooter.size()))).value_or(0);
      header.clear();
    } else if (line.starts_with("---")) {
      if (++rules == 2) header.clear();
    } else if (!header.empty() && !line.empty()) {
      const auto cells = words_of(line, 2);
      const size_t self = column_of(header, "Self CPU", "Self CPU total");
      const size_t calls = column_of(header, "# of Calls", "Number of Calls");
      const auto self_ms = self < cells.size() ? parse_time_ms(cells[self]) : std::nullopt;
      if (!self_ms) {
        table.skip(i, "it has no Self CPU time");
        continue;
      }
      table.add({.name = std::string(cells[0]),
                 .total_ms = *self_ms,
                 .calls = calls < std::min(cells.size(), header.size()) ? parse_count(cells[calls])
                                                                        : std::nullopt});
    }
  }
  if (!table.rows().empty()) add_remainder(table, footer_ms);
}

}  // namespace

const Importer kPytorchTable =
    TableFormat{"PyTorch table of self times", is_pytorch_header, read_pytorch};

}  // namespace opscope
