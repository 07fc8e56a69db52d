#include "traces/support/text.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "traces/support/error.hpp"

namespace opscope {
namespace {

constexpr char32_t kReplacement = 0xFFFD;

/// Takes one character off the front of `text`; a bad byte counts as one U+FFFD.
char32_t take_code_point(std::string_view& text) {
  utf8proc_int32_t code_point = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       std::ssize(text), &code_point);
  text.remove_prefix(length > 0 ? static_cast<size_t>(length) : 1);
  return length > 0 ? static_cast<char32_t>(code_point) : kReplacement;
}

void append_utf8(std::string& out, char32_t code_point) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code_point), bytes.data());
  out.append(reinterpret_cast<const char*>(bytes.data()), static_cast<size_t>(length));
}

size_t cell_count(char32_t code_point) {
  return static_cast<size_t>(utf8proc_charwidth(static_cast<utf8proc_int32_t>(code_point)));
}

std::string with_controls_spelled_out(std::string_view text, std::string_view kept,
                                      std::string (*spelling)(unsigned)) {
  // An export comes here for every cell.
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }))
    return std::string(text);
  std::string shown;
  while (!text.empty()) {
    const bool is_kept = contains(kept, text.substr(0, 1));
    const char32_t c = take_code_point(text);
    const bool turns_text_around = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    if (!is_kept && (c < 0x20 || (c >= 0x7F && c < 0xA0) || turns_text_around)) {
      shown += spelling(c);
    } else {
      append_utf8(shown, c);
    }
  }
  return shown;
}

template <typename Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.begin(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  for (size_t at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    fields.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  fields.push_back(text);
  return fields;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) joined += separator;
    joined += parts[i];
  }
  return joined;
}

std::string_view trim(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

bool all_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

std::optional<int64_t> parse_integer(std::string_view text) { return parse_whole<int64_t>(text); }

std::optional<double> parse_number(std::string_view text) {
  const auto value = parse_whole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

int64_t parse_option_integer(std::string_view name, std::string_view text, int64_t least,
                             int64_t most) {
  const auto value = parse_integer(text);
  if (!value || *value < least || *value > most) {
    throw Error("--{} takes a whole number from {} to {}, not '{}'", name, least, most, text);
  }
  return *value;
}

size_t parse_option_choice(std::string_view name, std::string_view text,
                           const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end())
    throw Error("--{}: '{}' is not one of {}", name, text, join(choices, ", "));
  return static_cast<size_t>(found - choices.begin());
}

std::string with_thousands(int64_t value) {
  std::string text = std::to_string(value);
  const size_t sign = value < 0 ? 1 : 0;
  for (size_t at = text.size(); at > 3 + sign; at -= 3) text.insert(at - 3, 1, ',');
  return text;
}

std::string counted(uint64_t count, std::string_view singular, std::string_view plural) {
  const std::string number = with_thousands(static_cast<int64_t>(count));
  if (count == 1) return fmt::format("{} {}", number, singular);
  if (plural.empty()) return fmt::format("{} {}s", number, singular);
  return fmt::format("{} {}", number, plural);
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  valid.reserve(text.size());
  while (!text.empty()) append_utf8(valid, take_code_point(text));
  return valid;
}

std::string printable(std::string_view text, std::string_view kept) {
  return with_controls_spelled_out(text, kept, [](unsigned c) {
    return c < 0x100 ? fmt::format("\\x{:02x}", c) : fmt::format("\\u{:04x}", c);
  });
}

std::string printable_json(std::string_view json) {
  return with_controls_spelled_out(json, "",
                                   [](unsigned c) { return fmt::format("\\u{:04x}", c); });
}

std::string without_colours(std::string_view text) {
  std::string plain;
  for (size_t escape = text.find("\x1b["); escape != std::string_view::npos;
       escape = text.find("\x1b[")) {
    plain += text.substr(0, escape);
    const size_t end = text.find_first_not_of("0123456789;", escape + 2);
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  }
  return plain += text;
}

size_t display_width(std::string_view utf8) {
  size_t width = 0;
  while (!utf8.empty()) width += cell_count(take_code_point(utf8));
  return width;
}

std::string shortened(std::string_view utf8, size_t width) {
  const size_t whole = display_width(utf8);
  if (whole <= width || width < 2) return std::string(utf8);
  const size_t tail = (width - 1) / 2;
  const size_t head = width - 1 - tail;
  std::string front;
  std::string back;
  for (size_t used = 0; !utf8.empty();) {
    const char32_t c = take_code_point(utf8);
    if (used + cell_count(c) <= head) append_utf8(front, c);
    if (used >= whole - tail) append_utf8(back, c);
    used += cell_count(c);
  }
  return front + "…" + back;
}

std::string_view whole_characters(std::string_view utf8, size_t bytes) {
  while (bytes > 0 && bytes < utf8.size() && (utf8[bytes] & 0xC0) == 0x80) --bytes;
  return utf8.substr(0, bytes);
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           contains("_-+=./:,@%", std::string_view(&c, 1));
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  if (printable(word) != word) {
    std::string escaped = "$'";
    for (const char c : word) {
      const bool is_literal = c >= ' ' && c <= '~' && c != '\'' && c != '\\';
      escaped += is_literal  ? std::string(1, c)
                 : c == '\n' ? "\\n"
                             : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
    return escaped + "'";
  }
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string shell_path(std::string_view path) {
  return shell_quoted(path.starts_with('-') ? "./" + std::string(path) : path);
}

std::string shell_command(const std::vector<std::string>& words) {
  std::vector<std::string> quoted;
  quoted.reserve(words.size());
  for (const std::string& word : words) quoted.push_back(shell_quoted(word));
  return join(quoted, " ");
}

}  // namespace opscope
