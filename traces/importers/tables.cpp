#include "traces/importers/tables.hpp"

#include <algorithm>

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

constexpr double kLargestAmount = 1e15;

/// Text from a terminal has colours, and from a web page no-break spaces.
std::string as_typed(std::string_view text) {
  std::string plain;
  for (size_t at = text.find("\xC2\xA0"); at != std::string_view::npos;
       at = text.find("\xC2\xA0")) {
    plain.append(text.substr(0, at)) += ' ';
    text.remove_prefix(at + 2);
  }
  return without_colours(plain += text);
}

Lines lines_of(std::string_view text) {
  Lines lines = split(text, contains(text, "\n") ? '\n' : '\r');
  for (std::string_view& line : lines) {
    while (line.ends_with('\r')) line.remove_suffix(1);
  }
  return lines;
}

}  // namespace

TableBuilder::TableBuilder(std::string file, std::string_view source) : file_(std::move(file)) {
  trace_.facts.source.set(source);
  trace_.has_clock = trace_.has_creations = trace_.has_compute = trace_.has_reorders = false;
}

void TableBuilder::skip(size_t line, std::string_view why) {
  if (skipped_++ == 0) first_skip_ = fmt::format("line {}: {}", line + 1, why);
}

void TableBuilder::warn(std::string_view text) {
  trace_.warnings.push_back(fmt::format("{}: {}", file_, text));
}

void TableBuilder::fail(size_t line, std::string_view why) const {
  throw Error("{}: line {}: {}", file_, line + 1, why);
}

Trace TableBuilder::finish() {
  if (trace_.totals.empty()) {
    throw Error("{}: this {} has no usable row{}", file_, trace_.facts.source.text(),
                skipped_ > 0 ? "; " + first_skip_ : "");
  }
  if (skipped_ > 0)
    warn(fmt::format("skipped {}; the first at {}", counted(skipped_, "bad row"), first_skip_));
  return std::move(trace_);
}

const TableFormat* find_table_format(std::string_view text,
                                     const std::vector<const TableFormat*>& formats) {
  const std::string plain = as_typed(text);
  for (const std::string_view line : lines_of(plain)) {
    for (const TableFormat* format : formats) {
      if (format->is_header(line)) return format;
    }
  }
  return nullptr;
}

Trace read_table(const TableFormat& format, const std::string& file, std::string_view text) {
  const std::string plain = as_typed(text);
  TableBuilder table(file, format.source);
  format.read(lines_of(plain), table);
  return table.finish();
}

std::vector<std::string_view> words_of(std::string_view line, size_t gap) {
  std::vector<std::string_view> words;
  const std::string blanks(gap, ' ');
  for (line = trim(line); !line.empty();) {
    const size_t end = std::min({line.find(blanks), line.find('\t'), line.size()});
    words.push_back(trim(line.substr(0, end)));
    line = trim(line.substr(end));
  }
  return words;
}

std::optional<double> parse_amount(std::string_view text) {
  std::string copy(text);
  std::ranges::replace(copy, ',', '.');
  const auto number = parse_number(copy);
  return number && *number >= 0 && *number <= kLargestAmount ? number : std::nullopt;
}

std::optional<int64_t> parse_count(std::string_view text) {
  const auto count = parse_integer(text);
  return count && *count >= 0 && static_cast<double>(*count) <= kLargestAmount / 1000
             ? count
             : std::nullopt;
}

std::optional<double> unit_in_ms(std::string_view unit) {
  if (unit == "ms") return 1;
  if (unit == "us" || unit == "µs" || unit == "μs") return 1e-3;
  if (unit == "ns") return 1e-6;
  return unit == "s" ? std::optional(1e3) : std::nullopt;
}

}  // namespace opscope
