#include "traces/importers/wrapped_record.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

std::string_view without_backslash(std::string_view line) {
  return line.substr(0, line.size() - (line.ends_with('\\') ? 1 : 0));
}

/// Whether a blank belongs before this text: it starts with a tensor or a setting.
bool starts_word(std::string_view text) {
  constexpr std::array kStarts{
      "src",   "wei",   "bia",    "dst",    "diff",       "data",        "ws",    "stats",
      "scale", "shift", "query",  "key:",   "val:",       "msk",         "attr-", "fsrc",
      "fwei",  "fbia",  "fdst",   "fws",    "fdiff",      "out",         "in",    "alpha",
      "beta",  "axis:", "flags:", "group:", "direction:", "activation:", "eps:",  "p:"};
  const std::string_view word = text.substr(0, text.find_first_of(" ,"));
  return contains(word, ":") &&
         std::ranges::any_of(kStarts, [&](const char* start) { return word.starts_with(start); });
}

}  // namespace

WrappedRecord::WrappedRecord(std::string_view start, size_t width)
    : text_(without_backslash(start)), first_width_(width), last_width_(width) {}

bool WrappedRecord::append(std::string_view line) {
  constexpr size_t kMostLines = 40;
  const size_t indent = line.find_first_not_of("> \t");
  if (indent == std::string_view::npos || text_.empty() || ++lines_ > kMostLines) return false;
  const std::string_view piece = without_backslash(line.substr(indent));
  if (piece.empty() || contains(piece, ", ") || contains(piece, ": ") != contains(piece, ":: ") ||
      piece.find_first_of("=|[(\"") != std::string_view::npos)
    return false;
  const std::string last_field = text_.substr(text_.rfind(',') + 1);
  // What follows a time that filled its line is more of its digits, or the program's own output.
  if (last_width_ == terminal_width() && parse_number(last_field) && !contains(piece, ",") &&
      line.size() < first_width_ && !parse_number(last_field + std::string(piece)))
    return false;
  // Breaking at a blank, or trimming the lines, has dropped the blank.
  const bool is_at_separator = contains(" ,", text_.substr(text_.size() - 1)) || piece[0] == ',';
  const bool lost_blank =
      !is_at_separator &&
      (line[0] == ' ' ? indent == 1 || starts_word(piece)
                      : starts_word(piece) && !contains("_:+-", text_.substr(text_.size() - 1)));
  is_cut_anywhere_ |= (!is_at_separator && !lost_blank) || line.size() == first_width_;
  (text_ += lost_blank ? " " : "") += piece;
  last_width_ = line.size();
  return true;
}

std::optional<double> continued_time(const std::string& time, std::string_view line) {
  constexpr int kPrintedDigits = 6;
  if (line.empty() || line.find_first_not_of("0123456789.e-") != std::string_view::npos)
    return std::nullopt;
  const std::string whole = time + std::string(line);
  const auto ms = parse_number(whole);
  // Anything that oneDNN would not have printed so is the program's own output.
  return ms && fmt::format("{:.{}g}", *ms, kPrintedDigits) == whole ? ms : std::nullopt;
}

std::optional<std::string> continued_isa(const std::string& record, std::string_view line) {
  constexpr std::array<std::string_view, 17> kWords{
      "Intel",    "with",     "and",      "support",  "extensions", "DL",
      "Boost",    "AMX",      "float16",  "bfloat16", "8-bit",      "integer",
      "AVX512BW", "AVX512VL", "AVX512DQ", "AVX10.1",  "AVX10.2"};
  const std::string_view piece =
      trim(line.substr(std::min(line.find_first_not_of("> \t"), line.size())));
  if (piece.empty()) return std::nullopt;
  for (const char* blank : {"", " "}) {
    const std::string whole = record + blank + std::string(piece);
    auto words = split(std::string_view(whole).substr(record.find_last_of(" :") + 1), ' ');
    if (*blank != '\0') words.erase(words.begin());
    // The last word may be cut by the next break.
    if (std::ranges::all_of(words, [&](const std::string_view& word) {
          const std::string_view bare = word.substr(0, word.find(','));
          return std::ranges::any_of(kWords, [&](std::string_view known) {
            return &word == &words.back() && words.size() > 1 ? known.starts_with(bare)
                                                              : known == bare;
          });
        }))
      return whole;
  }
  return std::nullopt;
}

}  // namespace opscope
