// benchmark_app's counters: the table of -pc, whose columns can touch, so that cells are found by
// their labels; and the CSV of -report_type.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "traces/importers/csv_cells.hpp"
#include "traces/importers/importers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

bool is_row(std::string_view line) {
  return contains(line, "layerType:") && contains(line, "realTime");
}

std::string_view cell(std::string_view line, std::string_view label) {
  const size_t at = line.find(label);
  if (at == std::string_view::npos) return {};
  line.remove_prefix(at + label.size());
  return trim(line.substr(0, std::min({line.find("realTime"), line.find("cpu:"),
                                       line.find("cpuTime"), line.find("execType:")})));
}

std::optional<double> real_time_ms(std::string_view line) {
  if (contains(line, "realTime (ms):")) return parse_amount(cell(line, "realTime (ms):"));
  const std::string_view text = cell(line, "realTime:");
  if (const auto words = words_of(text); words.size() == 2 && words[1] == "ms")
    return parse_amount(words[0]);
  const auto parts = split(text, ':');
  // A whole number is microseconds; Python prints h:mm:ss.ffffff.
  if (parts.size() == 1)
    return parse_count(text) ? std::optional(parse_amount(text).value_or(0) / 1000) : std::nullopt;
  double seconds = 0;
  for (const std::string_view part : parts) {
    const auto amount = parse_amount(part);
    if (!amount || parts.size() != 3) return std::nullopt;
    seconds = 60 * seconds + *amount;
  }
  return 1000 * seconds;
}

Totals executed_layer(std::string_view name, std::string_view type, std::string_view impl,
                      double ms) {
  const bool is_reorder = type == "Reorder";
  return {.name = std::string(type),
          .layer = std::string(name),
          .impl = std::string(impl),
          .total_ms = ms,
          .calls = 1,
          .reorder_calls = is_reorder ? 1 : 0,
          .min_ms = ms,
          .max_ms = ms,
          .reorder_ms = is_reorder ? ms : 0};
}

void read_openvino(const Lines& lines, TableBuilder& table) {
  std::map<std::string, int> cut_names;  // in this infer request's table
  for (size_t i = 0; i < lines.size(); ++i) {
    if (contains(lines[i], "Total time") || contains(lines[i], "Performance count"))
      cut_names.clear();
    if (!contains(lines[i], "layerType:")) continue;
    std::string_view front = trim(lines[i].substr(0, lines[i].find("layerType:")));
    if (front.ends_with("NOT_RUN") || front.ends_with("OPTIMIZED_OUT")) continue;
    const auto ms = real_time_ms(lines[i]);
    if (!ms || !front.ends_with("EXECUTED")) {
      table.skip(i, "it has no status or no realTime");
      continue;
    }
    front = front.substr(0, std::min(front.rfind("Status."), front.rfind("EXECUTED")));
    if (front.starts_with("[ INFO ]")) front.remove_prefix(8);
    std::string name(trim(front));
    if (const int place = contains(name, "...") ? ++cut_names[name] : 1; place > 1)
      name += fmt::format(" ({})", place);
    table.add(executed_layer(name, cell(lines[i], "layerType:"), cell(lines[i], "execType:"), *ms));
  }
}

bool is_counters_header(std::string_view line) {
  const std::string start = lowercase(line.substr(0, 200));
  return contains(start, "layername") && contains(start, "execstatus");
}

/// The detailed report has a header and a total for each infer request.
void read_counters_csv(const Lines& lines, TableBuilder& table) {
  std::vector<std::string> titles;
  char separator = ';';
  double sum_ms = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (is_counters_header(lines[i])) {
      separator = separator_in(lines[i]);
      titles = csv_cells(lines[i], separator);
      std::ranges::transform(titles, titles.begin(), column_key);
      sum_ms = 0;
      for (const char* title : {"layerType", "realTime (ms)"}) {
        if (std::ranges::count(titles, column_key(title)) == 0)
          table.fail(i, fmt::format("it lacks the column {}", title));
      }
      continue;
    }
    const auto cells = csv_cells(lines[i], separator);
    if (titles.empty() || std::ranges::all_of(cells, [](auto& text) { return trim(text).empty(); }))
      continue;
    const auto at = [&](std::string_view title) {
      const auto place =
          static_cast<size_t>(std::ranges::find(titles, column_key(title)) - titles.begin());
      return place < std::min(cells.size(), titles.size()) ? trim(cells[place]) : "";
    };
    const std::string_view status = at("execStatus");
    const auto ms = parse_amount(at("realTime (ms)"));
    const bool fits = cells.size() + (titles.back().empty() ? 1 : 0) >= titles.size() &&
                      (cells.size() <= titles.size() || cells[titles.size()].empty());
    if (status.ends_with("EXECUTED") && ms && fits) {
      table.add(executed_layer(at("layerName"), at("layerType"), at("execType"), *ms));
      sum_ms += *ms;
    } else if (at("layerName") == "Total" && ms) {
      // Each row is rounded to a microsecond.
      if (std::abs(*ms - sum_ms) > 0.01 * *ms + 0.001)
        table.warn(
            fmt::format("its rows add up to {:.3f} ms, and its total says {:.3f} ms", sum_ms, *ms));
    } else if (!status.ends_with("NOT_RUN") && !status.ends_with("OPTIMIZED_OUT")) {
      table.skip(i, "it does not have the header's columns, a status and a realTime");
    }
  }
}

}  // namespace

const Importer kOpenvinoCounters =
    TableFormat{"OpenVINO table", is_row, read_openvino, "", Framework::OpenVino};
const Importer kOpenvinoCsv = TableFormat{"OpenVINO counters", is_counters_header,
                                          read_counters_csv, "", Framework::OpenVino};

}  // namespace opscope
