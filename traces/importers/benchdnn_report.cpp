// What `benchdnn --mode=P` prints: a template, and a line for each problem that follows it.

#include "traces/importers/importers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

using Fields = std::vector<std::string_view>;

constexpr std::string_view kUsualTemplate =
    "perf,%engine%,%impl%,%name%,%prb%,%Gops%,%+ctime%,%-time%,%-Gflops%,%0time%,%0Gflops%";

std::optional<std::string_view> template_in(std::string_view line) {
  for (const std::string_view label : {"Output template:", "Template entries:"}) {
    if (contains(line, label)) return trim(line.substr(line.find(label) + label.size()));
  }
  return std::nullopt;
}

bool is_benchdnn_line(std::string_view line) {
  line = trim(line);
  return template_in(line) || line.starts_with("perf,cpu") || line.starts_with("perf,gpu");
}

bool is_measurement(std::string_view entry) {
  return std::ranges::any_of(Fields{"time%", "ops%", "freq%", "bw%", "bytes%", "clocks%"},
                             [&](std::string_view ending) { return entry.ends_with(ending); });
}

/// The problem can take any number of fields, so the others are counted from the two ends.
std::optional<Totals> read_problem(const Fields& fields, const Fields& entries) {
  if (fields.size() < entries.size()) return std::nullopt;
  Totals row{.calls = 1};
  size_t first = 0, from_end = 1;
  for (; first < entries.size(); ++first) {
    if (entries[first] == "%impl%") row.impl = fields[first];
    if (entries[first] == "%name%") std::erase(row.layer = fields[first], '"');
    if (entries[first].starts_with('%') && !contains("%engine%impl%name%idx%", entries[first]))
      break;
  }
  for (; from_end <= entries.size() - first && is_measurement(entries[entries.size() - from_end]);
       ++from_end) {
    const std::string_view entry = entries[entries.size() - from_end];
    const auto amount = parse_amount(trim(fields[fields.size() - from_end]));
    if (entry.ends_with("time%") && !amount) return std::nullopt;
    if (entry == "%0time%") row.ave_ms = amount;
    if (entry == "%-time%" || entry == "%time%") row.min_ms = amount;
    if (entry == "%+time%") row.max_ms = amount;
  }
  if (!row.ave_ms && !row.min_ms) return std::nullopt;
  row.onednn_ms = row.total_ms = row.ave_ms.value_or(row.min_ms.value_or(0));
  row.name = join({fields.begin() + static_cast<ptrdiff_t>(first),
                   fields.end() - static_cast<ptrdiff_t>(from_end - 1)},
                  ",");
  if (row.name.starts_with("--mode=")) row.name.erase(0, row.name.find(' ') + 1);
  if (row.name.empty()) row.name = row.layer.empty() ? row.impl : row.layer;
  return row;
}

void read_benchdnn(const Lines& lines, TableBuilder& table) {
  Fields entries = split(kUsualTemplate, ',');
  for (size_t i = 0; i < lines.size(); ++i) {
    if (const auto own = template_in(lines[i])) {
      entries = split(*own, ',');
      if (!contains(*own, "%0time%") && !contains(*own, "%-time%") && !contains(*own, "%time%"))
        table.fail(i, "the template has no time; add %0time% to --perf-template");
      if (!contains(*own, "%0time%"))
        table.warn("the template has no average, so each problem's time is its minimum");
      continue;
    }
    const Fields fields = split(trim(lines[i]), ',');
    // Current versions repeat the template as a row of titles.
    if (contains(lines[i], "_time") && !parse_amount(trim(fields.back()))) continue;
    const bool is_marked = !entries[0].starts_with('%');
    if (is_marked && fields[0] != entries[0]) continue;
    if (const auto row = read_problem(fields, entries)) {
      table.add(*row);
    } else if (is_marked) {
      table.skip(i, "it does not follow the template");
    }
  }
}

}  // namespace

const Importer kBenchdnnReport = TableFormat{"benchdnn report", is_benchdnn_line, read_benchdnn};

}  // namespace opscope
