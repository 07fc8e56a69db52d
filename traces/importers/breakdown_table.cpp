// `verbose_converter.py -g breakdown`, with its commas or lined up by `column -t`.

#include "traces/importers/importers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

bool is_breakdown_header(std::string_view line) {
  return contains(line, "ncalls") && contains(line, "time(ms)") && contains(line, "overall%");
}

/// The keys come first, and an empty one may have vanished. The figures are counted from the right.
std::optional<Totals> read_breakdown_row(const Lines& cells, const Lines& titles) {
  const auto keys = static_cast<size_t>(std::ranges::find(titles, "ncalls") - titles.begin());
  const size_t figures = titles.size() - keys;
  if (figures < 2 || cells.size() <= figures) return std::nullopt;
  const size_t first = cells.size() - figures;
  const auto calls = parse_count(trim(cells[first]));
  const auto ms = parse_amount(trim(cells[first + 1]));
  if (!calls || !ms || !contains(cells[first + 1], ".")) return std::nullopt;
  const auto key = [&](std::string_view title) {
    const auto place = static_cast<size_t>(std::ranges::find(titles, title) - titles.begin());
    return std::string(place < keys && (first == keys || place == 0) ? trim(cells[place]) : "");
  };
  Totals row{.name = key("prim_kind"),
             .impl = key("impl"),
             .total_ms = *ms,
             .calls = calls,
             .onednn_ms = ms};
  if (!row.name.empty()) {
    row.reorder_calls = row.name == "reorder" ? *calls : 0;
    row.reorder_ms = row.name == "reorder" ? *ms : 0;
  }
  if (!key("shapes").empty()) row.shape = trim(row.name + ' ' + key("shapes"));
  if (row.name.empty())
    row.name = join({cells.begin(), cells.begin() + static_cast<ptrdiff_t>(first)}, " ");
  return row;
}

void read_breakdown(const Lines& lines, TableBuilder& table) {
  Lines titles;
  bool has_commas = false;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = trim(lines[i]);
    if (is_breakdown_header(line)) {
      if (!table.rows().empty()) table.warn("it holds several tables, and only the last was read");
      table.rows().clear();
      has_commas = contains(line, ",");
      titles = has_commas ? split(line, ',') : words_of(line);
    } else if (!titles.empty() && !line.empty() && !line.starts_with("```")) {
      auto row = read_breakdown_row(has_commas ? split(line, ',') : words_of(line, 2), titles);
      if (!row && !has_commas) row = read_breakdown_row(words_of(line), titles);
      row ? static_cast<void>(table.add(*row))
          : table.skip(i, "it does not have the header's columns");
    }
  }
}

}  // namespace

const Importer kBreakdownTable =
    TableFormat{"verbose_converter breakdown", is_breakdown_header, read_breakdown};

}  // namespace opscope
