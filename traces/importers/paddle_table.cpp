#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "traces/importers/importers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

bool is_paddle_header(std::string_view line) {
  if (!contains(line, "Ave.")) return false;
  const auto words = words_of(line);
  return words.size() >= 6 && words[0] == "Event" && words[1] == "Calls" && words[2] == "Total";
}

struct Columns {
  size_t count = 0;  ///< of words after the name
  size_t min = 0;
  size_t indent = 0;
};

Columns read_header(std::string_view line) {
  // "CPU Time (Ratio)" is three words over a cell of two.
  const size_t devices = contains(line, "CPU Time") ? 2 : 0;
  return {words_of(line).size() - 1 - devices, 2 + 2 * devices, line.find('E')};
}

std::optional<Totals> read_row(std::string_view line, const Columns& columns, double unit_ms) {
  const auto words = words_of(line);
  if (words.size() <= columns.count || columns.min + 3 > columns.count) return std::nullopt;
  const size_t first = words.size() - columns.count;
  const auto time = [&](size_t column) {
    const auto amount = parse_amount(words[first + column]);
    return amount ? std::optional(*amount * unit_ms) : std::nullopt;
  };
  Totals row{.name = std::string(
                 trim(line.substr(0, static_cast<size_t>(words[first].data() - line.data())))),
             .total_ms = time(1).value_or(0),
             .calls = parse_count(words[first]),
             .min_ms = time(columns.min),
             .max_ms = time(columns.min + 1)};
  if (!row.calls || !time(1) || !row.min_ms || !row.max_ms) return std::nullopt;
  if (const size_t end = row.name.find("::");
      row.name.starts_with("thread") && end != std::string::npos) {
    row.thread = row.name.substr(0, end);
    row.name.erase(0, end + 2);
  }
  return row;
}

bool is_reorder(std::string_view name) {
  return name.ends_with("int_reorder") || name.ends_with("ext_reorder");
}

/// Children lie inside their parent's time, and are written indented or as "parent/child".
void add_row(std::vector<Totals>& rows, Totals row, bool is_indented) {
  auto parent = rows.rbegin();
  if (!is_indented && !contains(row.name, "/")) {
    parent = rows.rend();
  } else if (!is_indented) {
    parent = std::find_if(rows.rbegin(), rows.rend(), [&](const Totals& other) {
      return other.thread == row.thread && row.name.starts_with(other.name + "/");
    });
  }
  Totals& owner = parent != rows.rend() ? *parent : rows.emplace_back(row);
  if (!is_reorder(row.name)) return;
  owner.reorder_ms = owner.reorder_ms.value_or(0) + row.total_ms;
  // The fetch at the end needs its conversion whatever the ops before it are.
  if (row.name.ends_with("ext_reorder") && !owner.name.starts_with("fetch"))
    owner.forced_reorder_ms += row.total_ms;
  owner.reorder_calls = owner.reorder_calls.value_or(0) + row.calls.value_or(0);
}

double sum_of(const std::vector<Totals>& rows) {
  double sum = 0;
  for (const Totals& row : rows) sum += row.total_ms;
  return sum;
}

void read_paddle(const Lines& lines, TableBuilder& table) {
  std::vector<std::vector<Totals>> reports;
  Columns columns;  // none outside a table
  double unit_ms = 1;
  bool after_blank = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = trim(lines[i]);
    if (line.starts_with("Time unit:")) {
      const auto unit = unit_in_ms(trim(line.substr(10)));
      if (!unit) table.fail(i, "the time unit is not one of ns, us, ms and s");
      unit_ms = *unit;
    } else if (is_paddle_header(line)) {
      columns = read_header(lines[i]);
      reports.emplace_back();
    } else if (line.starts_with("---") || line.starts_with("```")) {
      columns = {};
    } else if (columns.count > 0 && !line.empty()) {
      if (auto row = read_row(line, columns, unit_ms)) {
        add_row(reports.back(), std::move(*row),
                lines[i].find_first_not_of(" \t") > columns.indent);
      } else if (after_blank && !line.starts_with("thread")) {
        columns = {};
      } else {
        table.skip(i, "it does not have the header's columns");
      }
    }
    after_blank = line.empty();
  }
  std::erase_if(reports, [](const auto& rows) { return rows.empty(); });
  if (reports.empty()) return;
  // A merged report and a per-thread one describe the same work.
  const double last_ms = sum_of(reports.back());
  if (std::ranges::any_of(reports, [&](const auto& rows) {
        return std::abs(sum_of(rows) - last_ms) > 1e-3 * last_ms;
      })) {
    table.warn(
        fmt::format("it holds {} reports that differ, and only the last was read", reports.size()));
  }
  table.rows() = std::move(reports.back());
  if (std::ranges::none_of(table.rows(),
                           [](const Totals& row) { return row.reorder_ms.has_value(); }))
    return;
  for (Totals& row : table.rows()) {
    row.reorder_ms = row.reorder_ms.value_or(0);
    row.reorder_calls = row.reorder_calls.value_or(0);
  }
}

}  // namespace

const Importer kPaddleTable =
    TableFormat{"Paddle table", is_paddle_header, read_paddle, "Event", Framework::Paddle};

}  // namespace opscope
