// benchmark_app -pc. Columns can touch, so cells are found by their labels.

#include <algorithm>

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

void read_openvino(const Lines& lines, TableBuilder& table) {
  for (size_t i = 0; i < lines.size(); ++i) {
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
    const std::string type(cell(lines[i], "layerType:"));
    const bool is_reorder = type == "Reorder";
    table.add({.name = type,
               .layer = std::string(trim(front)),
               .impl = std::string(cell(lines[i], "execType:")),
               .total_ms = *ms,
               .calls = 1,
               .reorder_calls = is_reorder ? 1 : 0,
               .min_ms = ms,
               .max_ms = ms,
               .reorder_ms = is_reorder ? *ms : 0});
  }
}

}  // namespace

const Importer kOpenvinoCounters = TableFormat{"OpenVINO table", is_row, read_openvino};

}  // namespace opscope
