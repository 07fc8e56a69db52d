#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

/// Every field, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool all_digits(std::string_view text);

/// These take the whole text or nothing, and ignore the locale.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

/// An option's value; these throw a message that names the option.
int64_t parse_option_integer(std::string_view name, std::string_view text, int64_t least,
                             int64_t most);
size_t parse_option_choice(std::string_view name, std::string_view text,
                           const std::vector<std::string>& choices);

/// "1 line", "2,500 lines". The plural adds "s" unless it is given.
std::string counted(uint64_t count, std::string_view singular, std::string_view plural = {});
std::string with_thousands(int64_t value);

/// Replaces bytes that are not UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view text);
/// Spells out control characters, but for those of `kept`, so that the text cannot drive a
/// terminal.
std::string printable(std::string_view text, std::string_view kept = {});
/// Likewise for one line of JSON, whose values stay the same.
std::string printable_json(std::string_view json);
/// Takes out a terminal's colour codes.
std::string without_colours(std::string_view text);
size_t display_width(std::string_view utf8);
/// Cuts the middle out of text that is wider than `width`.
std::string shortened(std::string_view utf8, size_t width);
/// At most `bytes` bytes, and no part of a character.
std::string_view whole_characters(std::string_view utf8, size_t bytes);
/// One word of a shell command, in characters that can be printed and pasted.
std::string shell_quoted(std::string_view word);
/// Likewise for a file's name, which must not be taken for an option or for standard input.
std::string shell_path(std::string_view path);
std::string shell_command(const std::vector<std::string>& words);

}  // namespace opscope
