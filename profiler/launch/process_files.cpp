#include "profiler/launch/process_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include <filesystem>
#include <set>
#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

/// The number after the key that starts a line, as in "VmRSS:  120 kB".
std::optional<int64_t> keyed_number(std::string_view text, std::string_view key) {
  size_t at = text.find(key);
  while (at != std::string_view::npos && at > 0 && text[at - 1] != '\n')
    at = text.find(key, at + 1);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t", at + key.size())));
  return parse_integer(text.substr(0, text.find_first_of(" \n")));
}

/// As proc(5) numbers them. Empty if the process is gone.
class StatFields {
 public:
  explicit StatFields(int pid) : text_(file_text(fmt::format("/proc/{}/stat", pid))) {
    // The second field is the name, which may hold blanks and brackets.
    if (const size_t name_end = text_.rfind(") "); name_end != std::string::npos)
      fields_ = split(std::string_view(text_).substr(name_end + 2), ' ');
  }

  bool has(size_t field) const { return field - kAfterName < fields_.size(); }
  std::string_view text(size_t field) const { return fields_[field - kAfterName]; }
  int64_t number(size_t field) const { return parse_integer(text(field)).value_or(0); }

 private:
  static constexpr size_t kAfterName = 3;
  std::string text_;
  std::vector<std::string_view> fields_;
};

}  // namespace

std::string file_text(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::optional<ProcessState> read_process_state(int pid) {
  constexpr size_t kState = 3, kParent = 4, kThreads = 20;
  const StatFields stat(pid);
  if (!stat.has(kThreads)) return std::nullopt;
  // A process whose first thread has left shows as a zombie while the others run.
  return ProcessState{static_cast<int>(stat.number(kParent)),
                      stat.text(kState) == "Z" && stat.number(kThreads) <= 1};
}

std::optional<ProcessCounts> read_process_counts(int pid) {
  constexpr size_t kMinorFaults = 10, kMajorFaults = 12, kUser = 14, kSystem = 15;
  const StatFields stat(pid);
  if (!stat.has(kSystem)) return std::nullopt;
  const int64_t tick_ns = 1'000'000'000 / sysconf(_SC_CLK_TCK);
  const std::string status = file_text(fmt::format("/proc/{}/status", pid));
  return ProcessCounts{stat.number(kMinorFaults) + stat.number(kMajorFaults),
                       stat.number(kUser) * tick_ns, stat.number(kSystem) * tick_ns,
                       keyed_number(status, "VmRSS:").value_or(0) * 1024,
                       keyed_number(status, "VmHWM:").value_or(0) * 1024};
}

bool is_listening(const std::vector<int>& pids) {
  struct Table {
    const char* name;
    size_t state_column, inode_column;
    std::string_view listening;
  };
  for (const int pid : pids) {
    std::set<std::string> sockets;
    for (const auto& [name, state, inode, listening] :
         {Table{"tcp", 3, 9, "0A"}, {"tcp6", 3, 9, "0A"}, {"unix", 3, 6, "00010000"}}) {
      std::ifstream table(fmt::format("/proc/{}/net/{}", pid, name));
      for (std::string line; std::getline(table, line);) {
        auto cells = split(line, ' ');
        std::erase(cells, "");
        if (cells.size() > inode && cells[state] == listening)
          sockets.insert(fmt::format("socket:[{}]", cells[inode]));
      }
    }
    std::error_code is_gone;
    for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/fd", pid), is_gone), end;
         entry != end; entry.increment(is_gone)) {
      if (sockets.contains(read_symlink(entry->path(), is_gone))) return true;
    }
  }
  return false;
}

std::optional<int64_t> read_rank(int pid) {
  const std::string environment = file_text(fmt::format("/proc/{}/environ", pid));
  const auto entries = split(environment, '\0');
  for (const std::string_view prefix : {"RANK=", "OMPI_COMM_WORLD_RANK=", "PMI_RANK="}) {
    for (const std::string_view entry : entries) {
      if (!entry.starts_with(prefix)) continue;
      if (const auto rank = parse_integer(entry.substr(prefix.size())); rank && *rank >= 0)
        return rank;
    }
  }
  return std::nullopt;
}

std::optional<int64_t> read_throttled_ns(const std::string& statistics_path) {
  const std::string statistics = file_text(statistics_path);
  if (const auto microseconds = keyed_number(statistics, "throttled_usec "))
    return *microseconds * 1000;
  return keyed_number(statistics, "throttled_time ");
}

}  // namespace opscope::launch
