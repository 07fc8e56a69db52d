#pragma once

// Standard error, for everything that is not a result.

#include <chrono>
#include <functional>
#include <string>

namespace opscope {

constexpr int kExitUnusable = 2;

/// After "opscope: ", made safe for a terminal.
void tell(std::string_view message);

/// The body of a main function: an exception becomes a message and kExitUnusable.
int run_reporting_errors(const std::function<int()>& body);

/// A bar that appears on a terminal once the work has taken a while, and is wiped at the end.
class Progress {
 public:
  Progress(std::string noun, int64_t total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void show(int64_t done);

 private:
  using Clock = std::chrono::steady_clock;
  std::string noun_;
  int64_t total_;
  bool on_terminal_, shown_ = false;
  Clock::time_point start_ = Clock::now(), drawn_ = start_;
};

}  // namespace opscope
