// key_averages().table(). Its rows nest, so only the Self column adds up.

#include <algorithm>

#include "traces/frameworks/pytorch.hpp"
#include "traces/importers/importers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

bool is_pytorch_header(std::string_view line) {
  return trim(line).starts_with("Name") && contains(line, "Self ") &&
         (contains(line, "Self CPU") || contains(line, "# of Calls"));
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

/// Where the columns that matter are; past the last for one that is missing.
struct PytorchColumns {
  size_t count = 0, self = 0, all = 0, device = 0, calls = 0;

  explicit PytorchColumns(std::string_view line) {
    const auto titles = words_of(line, 2);
    const auto place = [&](auto is_wanted) {
      return static_cast<size_t>(std::ranges::find_if(titles, is_wanted) - titles.begin());
    };
    count = titles.size();
    self = place([](auto title) { return title == "Self CPU" || title == "Self CPU total"; });
    all = place([](auto title) { return title == "CPU total"; });
    calls = place([](auto title) { return title == "# of Calls" || title == "Number of Calls"; });
    // "Self CUDA", "Self XPU" and so on.
    device = place([](std::string_view title) {
      return title.starts_with("Self ") && title != "Self CPU" && words_of(title).size() == 2;
    });
  }
};

/// A name can hold two blanks in a row, so it goes on until the first figure.
std::vector<std::string_view> pytorch_cells(std::string_view line) {
  auto cells = words_of(line, 2);
  const auto figure = std::find_if(cells.begin() + 1, cells.end(), [](std::string_view cell) {
    return parse_time_ms(cell) || cell == "0" || lowercase(cell) == "nan" ||
           (cell.ends_with('%') && parse_number(cell.substr(0, cell.size() - 1)));
  });
  if (figure == cells.end()) return cells;
  cells[0] = trim(line.substr(0, static_cast<size_t>(figure->data() - line.data())));
  cells.erase(cells.begin() + 1, figure);
  return cells;
}

void read_pytorch_row(const std::vector<std::string_view>& cells, const PytorchColumns& columns,
                      size_t line, TableBuilder& table) {
  const auto cell = [&](size_t column) {
    return column < std::min(cells.size(), columns.count) ? cells[column] : "";
  };
  const bool has_host = columns.self < columns.count;
  const auto device_ms = parse_time_ms(cell(columns.device));
  const auto self_ms = has_host ? parse_time_ms(cell(columns.self)) : device_ms;
  if (!self_ms || (columns.device < columns.count && !device_ms))
    return table.skip(line, "it has no Self time");
  // A device's kernel has a row of its own, and its time is in the row of its op too.
  const bool is_op = std::ranges::count(cells[0], ':') == 2 && is_torch_operator(cells[0]);
  if (device_ms > 0 &&
      (has_host ? *self_ms == 0 && !(parse_time_ms(cell(columns.all)) > 0) : !is_op))
    return;
  table.add({.name = std::string(cells[0]),
             .total_ms = *self_ms,
             .calls = parse_count(cell(columns.calls)),
             .device_ms = device_ms});
}

/// Tables are usually cut to a few rows, and the footer knows the rest.
void add_remainder(TableBuilder& table, double footer_ms, double device_footer_ms) {
  Totals listed = table.rows().front();
  for (size_t i = 1; i < table.rows().size(); ++i) listed.add(table.rows()[i]);
  const auto rest = [](double all_ms, double listed_ms) {
    constexpr double kRounding = 1e-3;
    return all_ms - listed_ms > kRounding * all_ms ? all_ms - listed_ms : 0;
  };
  Totals row{.name = "(rows not listed)", .total_ms = rest(footer_ms, listed.total_ms)};
  if (listed.device_ms) row.device_ms = rest(device_footer_ms, *listed.device_ms);
  if (footer_ms == 0) {
    table.warn("the table has no footer, so rows may be missing from the total");
  } else if (row.total_ms > 0 || row.device_ms > 0) {
    table.add(row);
  }
}

/// A table that was set in reStructuredText or Markdown, as PyTorch printed it.
std::string without_markup(std::string_view line) {
  std::string plain;
  const bool is_rule = line.find_first_not_of("=-+:| ") == std::string_view::npos;
  // A grid has a rule under every row.
  if (is_rule) return line.empty() || contains(line, "+") ? "" : "---";
  for (size_t at = 0; at < line.size(); ++at) {
    if (line.substr(at).starts_with("**") || line.substr(at).starts_with("``")) {
      ++at;
    } else {
      plain += line[at] == '|' && line.ends_with('|') ? "  " : line.substr(at, 1);
    }
  }
  return std::string(trim(plain));
}

void read_pytorch(const Lines& lines, TableBuilder& table) {
  constexpr std::string_view kFooter = " time total:";
  std::optional<PytorchColumns> columns;
  double footer_ms = 0, device_footer_ms = 0;
  int rules = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string plain = without_markup(trim(lines[i]));
    const std::string_view line = plain;
    if (is_pytorch_header(line)) {
      if (!table.rows().empty()) table.warn("it holds several tables, and only the last was read");
      table.rows().clear();
      columns.emplace(line);
      footer_ms = device_footer_ms = 0;
      rules = 0;
      if (contains(line, "Self CPU") ? columns->self == columns->count
                                     : columns->device == columns->count)
        table.fail(i, "the columns have run together; keep two blanks between them");
    } else if (line.starts_with("Self ") && contains(line, kFooter)) {
      (line.starts_with("Self CPU") ? footer_ms : device_footer_ms) =
          parse_time_ms(trim(line.substr(line.find(kFooter) + kFooter.size()))).value_or(0);
      rules = 2;
    } else if (line.starts_with("---")) {
      ++rules;
    } else if (columns && rules < 2 && !line.empty()) {
      read_pytorch_row(pytorch_cells(line), *columns, i, table);
    }
  }
  if (table.rows().empty()) return;
  const bool has_host = columns->self < columns->count;
  if (!has_host) table.warn("the table has no CPU columns, so its times are the device's");
  add_remainder(table, has_host ? footer_ms : device_footer_ms, device_footer_ms);
}

}  // namespace

const Importer kPytorchTable =
    TableFormat{"PyTorch table of self times", is_pytorch_header, read_pytorch, "Name"};

}  // namespace opscope
