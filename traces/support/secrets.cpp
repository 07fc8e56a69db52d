#include "traces/support/secrets.hpp"

#include <algorithm>
#include <cctype>

#include "traces/support/shell_words.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool is_among(std::string_view word, std::string_view list) {
  return std::ranges::count(split(list, ' '), word) > 0;
}

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.';
}

/// "--hf-token", "HF_TOKEN" and "hfToken" all give hf and token.
std::vector<std::string> parts_of_name(std::string_view name) {
  std::vector<std::string> parts;
  unsigned char before = '-';
  for (const unsigned char c : name) {
    if (std::isalpha(c) != 0) {
      if (std::isalpha(before) == 0 || (std::islower(before) != 0 && std::isupper(c) != 0))
        parts.emplace_back();
      parts.back() += static_cast<char>(std::tolower(c));
    }
    before = c;
  }
  return parts;
}

bool names_secret(std::string_view name) {
  constexpr size_t kLongestName = 100;
  const auto parts = parts_of_name(name.size() <= kLongestName ? name : "");
  if (parts.empty() || parts.front() == "no" || name == "PWD") return false;
  const std::string& last = parts.back();
  const std::string before = parts.size() > 1 ? parts[parts.size() - 2] : "-";
  // These say where a secret is, and not what it is.
  if (is_among(last, "file path dir env var name type stdin")) return false;
  // A model's tokens and a data set's keys are no secrets.
  if (last == "token")
    return !is_among(before,
                     "pad padding eos bos eot unk sep cls mask stop start end special image "
                     "placeholder max min num n per first last new next");
  if (last == "key")
    return !is_among(before,
                     "sort group input output label text image prompt target feature column data "
                     "metric cache state dict model primary partition");
  if (last == "pass")
    return !is_among(before, "forward backward single multi first second two one");
  if (is_among(last,
               "pw pwd pat auth authorization bearer cookie credential credentials creds sig "
               "signature jwt") ||
      last.ends_with("token"))
    return true;
  const std::string joined = join(parts, "");
  return std::ranges::any_of(
      split("password passwd passphrase secret apikey accesskey privatekey authkey", ' '),
      [&](std::string_view word) { return contains(joined, word); });
}

/// The issuers' own prefixes give these away, whatever they are called.
bool looks_like_secret(std::string_view word) {
  constexpr size_t kShortestRandomPart = 16;
  const auto prefixes = split(
      "hf_ sk- sk_live_ ghp_ gho_ ghs_ ghu_ github_pat_ glpat- xoxb- xoxp- nvapi- gsk_ AKIA "
      "ASIA AIza eyJ",
      ' ');
  if (std::ranges::none_of(prefixes, [&](auto prefix) { return word.starts_with(prefix); }))
    return false;
  size_t run = 0;
  return std::ranges::any_of(word, [&](unsigned char c) {
    run = std::isalnum(c) != 0 ? run + 1 : 0;
    return run >= kShortestRandomPart;
  });
}

struct SecretSpan {
  size_t begin = 0, end = 0;
};

/// `rest` begins after "://".
SecretSpan secret_in_address(std::string_view scheme, std::string_view rest) {
  rest = rest.substr(0, rest.find_first_of(" \t\n"));
  const std::string_view authority = rest.substr(0, rest.find('/'));
  const size_t colon = authority.find(':');
  const size_t at = authority.rfind('@'), last_at = rest.rfind('@');
  if (last_at == kNowhere) return {};
  // What follows a colon is a port, or else a password, which may hold a slash or an @.
  if (colon < at && (at != kNowhere || !all_digits(authority.substr(colon + 1))))
    return {colon + 1, last_at};
  if (at == kNowhere) return {};
  return contains(scheme, "http") ? SecretSpan{0, at} : SecretSpan{};
}

/// `rest` follows a secret's name, as in `token=X&`, `token = "X"`, `"token": "X"`, `"--token",
/// "X"` or a header's `Token: X`.
SecretSpan value_after(std::string_view name, std::string_view rest) {
  const size_t sign = rest.find_first_not_of("\"'\\ ");
  if (sign == kNowhere || !contains(name.starts_with('-') ? "=," : "=:", rest.substr(sign, 1)))
    return {};
  const size_t begin = rest.find_first_not_of("\\ ", sign + 1);
  if (begin == kNowhere) return {};
  if (rest[begin] == '"' || rest[begin] == '\'') {
    size_t end = begin + 1;
    const bool is_escaped = rest[begin - 1] == '\\';
    while (end < rest.size() && rest[end] != rest[begin])
      end += rest[end] == '\\' && !is_escaped ? 2 : 1;
    return {begin + 1, std::min(end - (is_escaped ? 1 : 0), rest.size())};
  }
  if (rest[sign] == ',' || (rest[sign] == '=' && begin > sign + 1)) return {};
  const char* ends = rest[sign] == ':' ? "\"'\n,}" : "\"'\n &;)";
  return {begin, std::min(rest.find_first_of(ends, begin), rest.size())};
}

/// For what is no shell's: addresses, headers, JSON and code.
std::string masked_within(std::string_view text) {
  std::string masked;
  while (!text.empty()) {
    const auto length =
        static_cast<size_t>(std::ranges::find_if_not(text, is_name_character) - text.begin());
    const std::string_view name = text.substr(0, std::max<size_t>(length, 1));
    text.remove_prefix(name.size());
    masked += looks_like_secret(name) ? kMask : name;
    SecretSpan secret;
    if (text.starts_with("://")) {
      masked += "://";
      text.remove_prefix(3);
      secret = secret_in_address(name, text);
    } else if (length > 0 && names_secret(name)) {
      secret = value_after(name, text);
    }
    if (secret.end <= secret.begin) continue;
    (masked += text.substr(0, secret.begin)) += kMask;
    text.remove_prefix(secret.end);
  }
  return masked;
}

std::string masked_text(std::string_view command, int depth);

std::string masked_word(const std::string& word, std::string_view before, int depth) {
  constexpr int kDeepestQuoting = 8;
  const bool follows_option = before.starts_with('-') && !contains(before, "=");
  if (follows_option && names_secret(before) && !word.starts_with("--") && !word.empty())
    return std::string(kMask);
  if (const size_t colon = word.find(':'); colon != kNowhere &&
                                           is_among(before, "-u --user --proxy-user") &&
                                           !all_digits(word.substr(0, colon)))
    return word.substr(0, colon + 1).append(kMask);
  // `sh -c 'TOKEN=X python a.py'` sets one variable, and `--token='X Y'` has one value.
  const bool is_script = follows_option && !before.starts_with("--") && before.ends_with('c');
  const size_t equals = word.find('=');
  const std::string name = word.substr(0, equals);
  if (!is_script && equals != kNowhere && equals + 1 < word.size() &&
      std::ranges::all_of(name, is_name_character) && names_secret(name))
    return (name + '=').append(kMask);
  if (word.find_first_of(" \t\n") == kNowhere) return masked_within(word);
  return depth < kDeepestQuoting ? masked_text(masked_within(word), depth + 1) : std::string(kMask);
}

std::string masked_text(std::string_view command, int depth) {
  std::string masked, before;
  size_t copied = 0;
  for (const auto& [word, begin, end] : shell_words(command)) {
    const std::string_view gap = command.substr(copied, begin - copied);
    if (gap.find_first_of(";&|") != kNowhere) before.clear();
    masked += gap;
    const std::string safe = masked_word(word, before, depth);
    std::string unstarred = safe;
    std::ranges::replace(unstarred, '*', '_');
    masked += safe == word ? std::string(command.substr(begin, end - begin))
              : shell_quoted(unstarred) == unstarred ? safe
                                                     : shell_quoted(safe);
    before = word;
    copied = end;
  }
  return masked += command.substr(copied);
}

}  // namespace

std::string without_secrets(std::string_view command) { return masked_text(command, 0); }

std::string masked_command(const std::vector<std::string>& words) {
  return without_secrets(shell_command(words));
}

}  // namespace opscope
