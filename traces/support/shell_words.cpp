#include "traces/support/shell_words.hpp"

#include <charconv>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

char take_character(std::string_view& text) {
  const char c = text.front();
  text.remove_prefix(1);
  return c;
}

/// What follows a backslash in $'...', as far as shell_quoted writes it.
char take_escape(std::string_view& text) {
  const std::string_view digits = text.substr(0, 3);
  unsigned code = 0;
  const char* end = std::from_chars(digits.begin(), digits.end(), code, 8).ptr;
  if (end == digits.begin()) {
    const char c = take_character(text);
    return c == 'n' ? '\n' : c;
  }
  text.remove_prefix(static_cast<size_t>(end - digits.begin()));
  return static_cast<char>(code);
}

void take_quoted(std::string_view& text, char quote, bool has_escapes, std::string& word) {
  while (!text.empty()) {
    const char c = take_character(text);
    if (c == quote) return;
    if (c != '\\' || text.empty()) {
      word += c;
    } else if (has_escapes) {
      word += take_escape(text);
    } else {
      word += quote == '"' && contains("\"\\$`", text.substr(0, 1)) ? take_character(text) : c;
    }
  }
}

}  // namespace

std::vector<ShellWord> shell_words(std::string_view command) {
  constexpr std::string_view kSeparators = " \t\n;&|";
  std::vector<ShellWord> words;
  for (std::string_view rest = command; !rest.empty();) {
    if (contains(kSeparators, rest.substr(0, 1)) || rest.starts_with("\\\n")) {
      rest.remove_prefix(1);
      continue;
    }
    ShellWord& word = words.emplace_back(ShellWord{"", command.size() - rest.size(), 0});
    while (!rest.empty() && !contains(kSeparators, rest.substr(0, 1))) {
      const bool has_escapes = rest.starts_with("$'");
      if (has_escapes) rest.remove_prefix(1);
      const char c = take_character(rest);
      if (c == '\'' || c == '"') {
        take_quoted(rest, c, has_escapes, word.text);
      } else {
        word.text += c == '\\' && !rest.empty() ? take_character(rest) : c;
      }
    }
    word.end = command.size() - rest.size();
  }
  return words;
}

}  // namespace opscope
