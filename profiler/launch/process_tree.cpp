#include "profiler/launch/process_tree.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <map>
#include <thread>

#include "profiler/launch/process_files.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

struct Child {
  int pid;
  bool has_ended;
};

std::multimap<int, Child> children_by_parent() {
  std::multimap<int, Child> children;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto pid = parse_integer(entry.path().filename().string());
    if (const auto state = pid ? read_process_state(static_cast<int>(*pid)) : std::nullopt)
      children.emplace(state->parent, Child{static_cast<int>(*pid), state->has_ended});
  }
  return children;
}

bool is_guardian(int pid) {
  std::error_code ignored;
  return trim(file_text(fmt::format("/proc/{}/comm", pid))) == kGuardianName &&
         std::filesystem::equivalent(fmt::format("/proc/{}/exe", pid), "/proc/self/exe", ignored);
}

}  // namespace

std::vector<int> descendants_of(int ancestor, const std::set<int>& spared) {
  auto children = children_by_parent();
  std::vector<int> found{ancestor};
  for (size_t next = 0; next < found.size(); ++next) {
    while (const auto child = children.extract(found[next])) {
      if (!child.mapped().has_ended && !spared.contains(child.mapped().pid))
        found.push_back(child.mapped().pid);
    }
  }
  return {found.begin() + 1, found.end()};
}

std::string describe_process(int pid) {
  return fmt::format("{} ({})", pid, trim(file_text(fmt::format("/proc/{}/comm", pid))));
}

ProcessScope::ProcessScope() {
  for (const int pid : descendants_of(getpid())) earlier_.insert(pid);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

std::vector<int> ProcessScope::processes() const {
  std::vector<int> pids = descendants_of(getpid(), earlier_);
  std::erase_if(pids, is_guardian);
  return pids;
}

ProcessScope::~ProcessScope() {
  using namespace std::chrono_literals;
  // A process of another user, or one stuck in the kernel, may never end.
  constexpr auto kTimeToTidyUp = 2s, kTimeToGiveUp = 10s;
  const auto start = std::chrono::steady_clock::now();
  std::set<int> asked;
  for (auto left = processes(); !left.empty(); left = processes()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > kTimeToGiveUp) break;
    for (const int pid : left) {
      if (waited > kTimeToTidyUp) {
        kill(pid, SIGKILL);
      } else if (asked.insert(pid).second) {
        kill(pid, SIGTERM);
      }
    }
    std::this_thread::sleep_for(10ms);
  }
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
  prctl(PR_SET_CHILD_SUBREAPER, 0);
}

}  // namespace opscope::launch
