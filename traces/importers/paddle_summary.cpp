// The Operator Summary of paddle.profiler, from Paddle 2.3. Its other summaries overlap it.

#include "traces/importers/importers.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

bool is_summary_title(std::string_view line) { return contains(line, "-Operator Summary-"); }

/// "name  calls  total / avg / max / min / ratio", and the same five for the GPU.
std::optional<Totals> read_summary_row(std::string_view line, double unit_ms) {
  constexpr size_t kGroup = 9;  // words, with the slashes
  const auto words = words_of(line);
  const auto total = static_cast<size_t>(std::ranges::find(words, "/") - words.begin()) - 1;
  if (total < 2 || total + kGroup > words.size()) return std::nullopt;
  const auto time = [&](size_t offset) {
    const auto amount =
        total + offset < words.size() ? parse_amount(words[total + offset]) : std::nullopt;
    return amount ? std::optional(*amount * unit_ms) : std::nullopt;
  };
  const auto calls = parse_count(words[total - 1]);
  if (!calls || !time(0)) return std::nullopt;
  return Totals{.name = std::string(trim(
                    line.substr(0, static_cast<size_t>(words[total - 1].data() - line.data())))),
                .total_ms = *time(0),
                .calls = calls,
                .min_ms = time(6),
                .max_ms = time(4),
                .device_ms = time(kGroup)};
}

void read_paddle_summary(const Lines& lines, TableBuilder& table) {
  constexpr std::string_view kThread = "-Thread:", kUnit = "Time unit:";
  constexpr int kRules = 3;  // around the header, and below the rows
  int rules = kRules;
  size_t indent = 0;
  double unit_ms = 1;
  std::string thread;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = trim(lines[i]);
    if (is_summary_title(line)) {
      if (!table.rows().empty())
        table.warn("it holds several summaries, and only the last was read");
      table.rows().clear();
      rules = 0;
    } else if (rules >= kRules || line.empty()) {
      continue;
    } else if (line.starts_with(kUnit)) {
      const auto unit = unit_in_ms(trim(line.substr(kUnit.size())));
      if (!unit) table.fail(i, "the time unit is not one of ns, us, ms and s");
      unit_ms = *unit;
    } else if (contains(line, kThread)) {
      const std::string_view rest = line.substr(line.find(kThread) + kThread.size());
      thread = trim(rest.substr(0, rest.find('-')));
    } else if (line.starts_with("---") || line.starts_with("```")) {
      rules = line.starts_with("---") && !contains(line, "Summary") ? rules + 1 : kRules;
    } else if (line.starts_with("Name") && contains(line, "CPU Total")) {
      indent = lines[i].find('N');
    } else if (lines[i].find_first_not_of(" \t") <= indent) {
      auto row = read_summary_row(line, unit_ms);
      row ? static_cast<void>(table.add(*row).thread = thread)
          : table.skip(i, "it does not have the header's columns");
    }
  }
}

}  // namespace

const Importer kPaddleSummary =
    TableFormat{"Paddle operator summary", is_summary_title, read_paddle_summary, "---"};

}  // namespace opscope
