// `verbose_converter.py -g breakdown`: with its commas, lined up by `column -t`, or from a
// spreadsheet.

#include "traces/importers/csv_cells.hpp"
#include "traces/importers/importers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

using Cells = std::vector<std::string>;

bool is_breakdown_header(std::string_view line) {
  const std::string start = lowercase(line.substr(0, 400));
  return contains(start, "ncalls") && contains(start, "time") && contains(start, "overall");
}

bool is_figure(const std::string& title) {
  return title == "ncalls" || title == "time_ms" || contains(title, "overall") ||
         title.starts_with("agg_");
}

Cells cells_of(const Lines& words) { return {words.begin(), words.end()}; }

/// `column -t` drops an empty key, so the figures of a shorter row are counted from the right.
std::optional<Totals> read_breakdown_row(const Cells& cells, const Cells& titles) {
  const auto figures = static_cast<size_t>(std::ranges::count_if(titles, is_figure));
  const bool is_whole = cells.size() == titles.size();
  if (cells.size() <= figures || (!is_whole && is_figure(titles.front()))) return std::nullopt;
  const auto cell = [&](const std::string& title) -> std::string {
    const auto place = static_cast<size_t>(std::ranges::find(titles, title) - titles.begin());
    if (place == titles.size()) return {};
    if (is_figure(title)) return cells[place + cells.size() - titles.size()];
    return is_whole || place == 0 ? cells[place] : "";
  };
  const auto calls = parse_amount(cell("ncalls"));
  const auto ms = parse_amount(cell("time_ms"));
  // In a row that was cut, a time would stand in the place of the count.
  if (!calls || !ms || (!is_whole && !parse_count(cell("ncalls")))) return std::nullopt;
  Totals row{.name = cell("prim_kind"),
             .impl = cell("impl"),
             .total_ms = *ms,
             .calls = static_cast<int64_t>(*calls),
             .onednn_ms = ms};
  if (!row.name.empty()) {
    row.reorder_calls = row.name == "reorder" ? *row.calls : 0;
    row.reorder_ms = row.name == "reorder" ? *ms : 0;
  }
  if (!cell("shapes").empty()) row.shape = trim(row.name + ' ' + cell("shapes"));
  if (row.name.empty() && !is_figure(titles.front()))
    row.name = join({cells.begin(), cells.end() - static_cast<ptrdiff_t>(figures)}, " ");
  return row;
}

void read_breakdown(const Lines& lines, TableBuilder& table) {
  Cells titles;
  char separator = 0;
  bool is_lined_up = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = trim(lines[i]);
    if (is_breakdown_header(line)) {
      if (!table.rows().empty()) table.warn("it holds several tables, and only the last was read");
      table.rows().clear();
      separator = separator_in(line);
      is_lined_up = line.find(separator) == std::string_view::npos;
      titles = is_lined_up ? cells_of(words_of(line)) : csv_cells(lines[i], separator);
      std::ranges::transform(titles, titles.begin(), column_key);
      for (const char* title : {"ncalls", "time(ms)"}) {
        if (std::ranges::count(titles, column_key(title)) == 0)
          table.fail(i, std::string("it lacks the column ") + title);
      }
      continue;
    }
    if (titles.empty() || column_key(line).empty()) continue;
    auto row = read_breakdown_row(
        is_lined_up ? cells_of(words_of(line, 2)) : csv_cells(lines[i], separator), titles);
    if (!row && is_lined_up) row = read_breakdown_row(cells_of(words_of(line)), titles);
    if (!row) {
      table.skip(i, "it does not have the header's columns, with a count and a time");
    } else if (!contains(column_key(row->name), "total")) {
      table.add(*row);
    }
  }
}

}  // namespace

const Importer kBreakdownTable =
    TableFormat{"verbose_converter breakdown", is_breakdown_header, read_breakdown};

}  // namespace opscope
