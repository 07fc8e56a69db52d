#include "profiler/launch/job_processes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "profiler/launch/process_files.hpp"
#include "profiler/launch/process_tree.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

bool is_running(int pid) {
  const auto state = read_process_state(pid);
  return state && !state->has_ended;
}

/// Found by the spool's name in their environment, since an orphan has no link to us.
std::set<int> running_processes(const SpoolFolder& folder) {
  const std::string setting = fmt::format("{}={}", spool::kFolderVariable, folder.records_path());
  std::set<int> found;
  std::vector<int> unsure;
  const auto belongs = [&](int pid) {
    std::ifstream environment(fmt::format("/proc/{}/environ", pid));
    // Between two programs a process shows no environment.
    std::error_code is_kernels;
    if (environment && environment.peek() == EOF &&
        fs::exists(fmt::format("/proc/{}/exe", pid), is_kernels))
      unsure.push_back(pid);
    for (std::string entry; std::getline(environment, entry, '\0');) {
      if (entry == setting) return true;
    }
    return false;
  };
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator("/proc", ignored)) {
    const auto pid = parse_integer(entry.path().filename().string());
    if (pid && belongs(static_cast<int>(*pid))) found.insert(static_cast<int>(*pid));
  }
  if (!unsure.empty()) std::this_thread::sleep_for(10ms);
  for (const int pid : std::vector(unsure)) {
    if (belongs(pid)) found.insert(pid);
  }
  // These may have written over their environment, to change the title that ps shows.
  for (const int pid : folder.unfinished_processes()) {
    if (is_running(pid)) found.insert(pid);
  }
  return found;
}

}  // namespace

void kill_job(const SpoolFolder& folder) {
  for (const int pid : running_processes(folder)) kill(pid, SIGKILL);
}

LeftBehind wait_for_job(const SpoolFolder& folder, std::chrono::milliseconds patience,
                        const Watcher& watcher) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  std::set<int> running = running_processes(folder);
  while (!running.empty() && std::chrono::steady_clock::now() < deadline &&
         !StopsDeferred::arrives_within(kWatchInterval)) {
    if (watcher.tick) watcher.tick();
    if (std::ranges::none_of(running, is_running)) running = running_processes(folder);
  }
  if (!running.empty()) running = running_processes(folder);
  LeftBehind left;
  for (const int pid : running) left.running.push_back(describe_process(pid));
  const auto shut_out = folder.control().lost;
  for (const int pid : folder.unfinished_processes()) {
    if (!running.contains(pid) && std::ranges::count(shut_out, pid, &spool::LostProcess::pid) == 0)
      left.ended_abruptly.push_back(std::to_string(pid));
  }
  return left;
}

}  // namespace opscope::launch
