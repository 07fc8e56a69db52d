#include "traces/support/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "traces/support/text.hpp"

namespace opscope {

void tell(std::string_view message) {
  std::string lines = "opscope: ";
  for (const std::string_view line : split(message, '\n')) {
    lines += (lines.ends_with('\n') ? "  " : "") + printable(line) + '\n';
  }
  std::fputs(lines.c_str(), stderr);
}

int run_reporting_errors(const std::function<int()>& body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    std::fputs("opscope: out of memory: the input is too large for this machine\n", stderr);
  } catch (const std::exception& error) {
    tell(error.what());
  }
  return kExitUnusable;
}

Progress::Progress(std::string noun, int64_t total)
    : noun_(std::move(noun)), total_(total), on_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (shown_) std::fputs("\r\x1b[K", stderr);
}

void Progress::show(int64_t done) {
  constexpr int64_t kWidth = 24;
  constexpr std::chrono::milliseconds kPause(500);
  if (!on_terminal_ || done < 1 || Clock::now() - drawn_ < kPause) return;
  drawn_ = Clock::now();
  shown_ = true;
  const std::chrono::duration<double> left = (drawn_ - start_) / done * (total_ - done);
  const auto filled = static_cast<size_t>(kWidth * done / total_);
  std::fputs(fmt::format("\r[{:<{}}] {} {} of {}, {:.0f} s left\x1b[K", std::string(filled, '#'),
                         kWidth, noun_, done, total_, left.count())
                 .c_str(),
             stderr);
}

}  // namespace opscope
