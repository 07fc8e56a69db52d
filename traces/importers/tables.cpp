#include "traces/importers/tables.hpp"

#include <algorithm>

#include "traces/importers/line_prefix.hpp"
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

/// The text in front of the header, if the line is one.
std::optional<std::string_view> header_prefix(const TableFormat& format, std::string_view line) {
  if (format.header_start.empty())
    return format.is_header(line) ? std::optional<std::string_view>("") : std::nullopt;
  const size_t start = line.find(format.header_start);
  if (start == std::string_view::npos || !format.is_header(line.substr(start))) return std::nullopt;
  return trim(line.substr(0, start));
}

struct Part {
  Lines lines;
  std::vector<size_t> numbers;
};

/// Each rank's lines, without their prefixes.
std::map<std::optional<int64_t>, Part> parts_by_rank(const TableFormat& format,
                                                     const Lines& lines) {
  std::string_view model;
  for (const std::string_view line : lines) {
    const auto prefix = header_prefix(format, line);
    if (!prefix) continue;
    model = *prefix;
    break;
  }
  std::map<std::optional<int64_t>, Part> parts;
  std::optional<int64_t> rank;
  for (size_t i = 0; i < lines.size(); ++i) {
    const size_t length = prefix_like(model, lines[i]).value_or(0);
    if (length > 0) rank = rank_in_prefix(std::string(lines[i].substr(0, length)) + ' ');
    parts[rank].lines.push_back(lines[i].substr(length));
    parts[rank].numbers.push_back(i);
  }
  return parts;
}

}  // namespace

TableBuilder::TableBuilder(std::string file, std::string_view source) : file_(std::move(file)) {
  trace_.facts.source.set(source);
  trace_.has_clock = trace_.has_creations = trace_.has_compute = trace_.has_reorders = false;
}

void TableBuilder::start_part(std::optional<int64_t> rank, std::vector<size_t> numbers) {
  for (Totals& row : std::exchange(rows_, {})) {
    if (rank_) row.rank = std::to_string(*rank_);
    trace_.totals.push_back(std::move(row));
  }
  rank_ = rank;
  numbers_ = std::move(numbers);
}

void TableBuilder::skip(size_t line, std::string_view why) {
  if (skipped_++ == 0) first_skip_ = fmt::format("line {}: {}", number_of(line), why);
}

void TableBuilder::warn(std::string_view text) {
  const std::string warning = fmt::format("{}: {}", file_, text);
  if (trace_.warnings.empty() || trace_.warnings.back() != warning)
    trace_.warnings.push_back(warning);
}

void TableBuilder::fail(size_t line, std::string_view why) const {
  throw Error("{}: line {}: {}", file_, number_of(line), why);
}

Trace TableBuilder::finish() {
  start_part({}, {});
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
      if (header_prefix(*format, line)) return format;
    }
  }
  return nullptr;
}

Trace read_table(const TableFormat& format, const std::string& file, std::string_view text) {
  const std::string plain = as_typed(text);
  TableBuilder table(file, format.source);
  for (auto& [rank, part] : parts_by_rank(format, lines_of(plain))) {
    table.start_part(rank, std::move(part.numbers));
    format.read(part.lines, table);
  }
  Trace trace = table.finish();
  if (format.framework != Framework::Other) trace.facts.framework.set(to_string(format.framework));
  return trace;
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
