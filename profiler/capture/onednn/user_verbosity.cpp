#include "profiler/capture/onednn/user_verbosity.hpp"

#include <pthread.h>
#include <regex.h>

#include <array>
#include <atomic>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "profiler/capture/spool_writer.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

constexpr unsigned kError = 1, kWarning = 2, kCheck = 4, kDispatch = 8, kCreate = 16, kExecute = 32,
                   kExternal = 64, kDebug = 128;

using Setting = std::array<char, 128>;

pthread_once_t read_once = PTHREAD_ONCE_INIT;
std::atomic<unsigned> wanted_by_words{kError};
std::atomic<unsigned> wanted_by_number{0};
std::atomic<bool> number_only{false};
bool has_filter = false;
regex_t filter;
/// The user's flags that ours do not cover, each after a comma.
Setting extra_flags;

unsigned level_flags(long level) {
  return (level >= 1 ? kExecute | kWarning | kError : 0) | (level >= 2 ? kCreate : 0);
}

unsigned word_flags(std::string_view word) {
  if (word == "1" || word == "2") return level_flags(word[0] - '0');
  if (word == "all" || word == "-1") return ~0U;
  if (word == "error") return kError;
  if (word == "warn") return kWarning;
  if (word == "check") return kCheck;
  if (word == "dispatch") return kDispatch;
  if (word == "profile") return kCreate | kExecute;
  if (word == "profile_create") return kCreate;
  if (word == "profile_exec") return kExecute;
  if (word == "profile_externals") return kExternal;
  return word.starts_with("debuginfo=") ? kDebug : 0;
}

Setting terminated(std::string_view text) {
  Setting copy{};
  for (size_t i = 0; i < text.size() && i + 1 < copy.size(); ++i) {
    copy[i] = static_cast<char>(std::tolower(static_cast<unsigned char>(text[i])));
  }
  return copy;
}

void read_variables() {
  const char* value = nullptr;
  for (const char* name : {"ONEDNN_VERBOSE", "DNNL_VERBOSE"}) {
    if (value == nullptr || *value == '\0') value = real_getenv(name);
  }
  if (value == nullptr) return;
  constexpr size_t kLongestNumber = 11;  // older releases ignore a longer value
  if (std::strlen(value) <= kLongestNumber)
    wanted_by_number = level_flags(std::strtol(value, nullptr, 10));
  const Setting lower = terminated(value);
  unsigned wanted = kError;
  size_t used = 0;
  for (std::string_view words = lower.data(); !words.empty();) {
    const std::string_view word = take_field(words);
    wanted = word == "0" || word == "none" ? 0 : wanted | word_flags(word);
    if (word.starts_with("filter=")) {
      has_filter =
          regcomp(&filter, terminated(rest(word, 7)).data(), REG_EXTENDED | REG_NOSUB) == 0;
    } else if (word_flags(word) != 0 && used + word.size() + 2 <= extra_flags.size()) {
      used += static_cast<size_t>(
          std::snprintf(&extra_flags[used], word.size() + 2, ",%s", terminated(word).data()));
    }
  }
  wanted_by_words = wanted;
}

/// As late as oneDNN itself would read them, since the program may still set them.
void read_user_verbosity() { pthread_once(&read_once, read_variables); }

unsigned wanted() {
  read_user_verbosity();
  return number_only ? wanted_by_number : wanted_by_words;
}

unsigned operation_flag(std::string_view operation) {
  if (operation.ends_with(":check")) return kCheck;
  if (operation.ends_with(":dispatch")) return kDispatch;
  if (operation.starts_with("create_nested") || operation == "debuginfo") return kDebug;
  if (operation.starts_with("create") || operation.starts_with("compile")) return kCreate;
  if (operation == "exec:external") return kExternal;
  if (operation == "error") return kError;
  return operation.starts_with("warn") ? kWarning : kExecute;
}

}  // namespace

void set_user_level(int level) {
  read_user_verbosity();
  wanted_by_words = wanted_by_number = level_flags(level);
}

void note_library_version(int major, int minor) {
  read_user_verbosity();
  number_only = major < 3 || (major == 3 && minor < 2);
  const bool reads_old_name = major < 2 || (major == 2 && minor < 5);
  const char* old_setting = real_getenv("MKLDNN_VERBOSE");
  if (reads_old_name && old_setting != nullptr && wanted_by_number == 0) {
    wanted_by_number = level_flags(std::strtol(old_setting, nullptr, 10));
  }
}

bool user_wants(std::string_view operation, std::string_view kind) {
  const unsigned flag = operation_flag(operation);
  if ((wanted() & flag) == 0) return false;
  if (!has_filter || number_only || (flag & (kCreate | kExecute)) == 0) return true;
  const auto matches = [](std::string_view name) {
    return regexec(&filter, terminated(name).data(), 0, nullptr, 0) == 0;
  };
  const bool is_primitive = kind != "gemm_api" && kind != "graph" && kind != "ukernel";
  return matches(kind) || (is_primitive && matches("primitive"));
}

bool user_wants_executions() { return (wanted() & kExecute) != 0; }
bool user_wants_creations() { return (wanted() & kCreate) != 0; }

const char* log_setting(LogLines lines) {
  read_user_verbosity();
  // The filter matches every component whose name does not begin as "ukernel" does.
  const bool filters = lines == LogLines::AllButUkernels && !user_wants_executions();
  // oneDNN copies the answer at once, on the asking thread.
  static thread_local std::array<char, 2 * sizeof(Setting)> answer;
  std::snprintf(answer.data(), answer.size(), "%s%s%s%s",
                lines == LogLines::Creations ? "profile_create" : "2",
                control()->with_dispatch ? ",dispatch" : "", filters ? ",filter=^[^u]" : "",
                extra_flags.data());
  return answer.data();
}

}  // namespace opscope::capture
