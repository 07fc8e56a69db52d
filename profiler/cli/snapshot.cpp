#include "profiler/launch/snapshot.hpp"

#include <fmt/core.h>

#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/launch/installation.hpp"
#include "traces/file/trace_file.hpp"
#include "traces/support/error.hpp"
#include "traces/support/output_file.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {
namespace {

std::optional<launch::Period> read_period(const Arguments& arguments) {
  if (!arguments.has("during")) return std::nullopt;
  const std::string text = arguments.text("during");
  const auto ends = split(text, ':');
  const launch::Period period{parse_integer(ends.front()).value_or(-1),
                              parse_integer(ends.back()).value_or(-1)};
  if (ends.size() != 2 || period.start_ns < 0 || period.end_ns < period.start_ns)
    throw Error("--during takes A:B, in nanoseconds of the monotonic clock, not '{}'", text);
  return period;
}

int do_snapshot(const Arguments& arguments) {
  const std::string& word = arguments.operands("PID", 1, 1).front();
  const auto pid = parse_integer(word);
  if (!pid || *pid < 1 || *pid > INT32_MAX) throw Error("'{}' is not a process id", word);
  const std::string path = arguments.text("output");
  if (path.empty() || path == "-") throw Error("name the trace to write with -o FILE");
  OutputFile file(path);
  const Trace trace = launch::take_snapshot(static_cast<int>(*pid), read_period(arguments));
  file.write(encode_trace_file(trace));
  file.commit();
  warn(trace.warnings);
  if (!arguments.has("quiet")) {
    tell(fmt::format("wrote {}\nnext: {} report {}", counted(trace.events.size(), "event"),
                     launch::own_command(), shell_path(path)));
  }
  return kExitDone;
}

}  // namespace

Command snapshot_command() {
  return {"snapshot",
          "PID -o FILE",
          "Write what a running recording holds so far",
          "  opscope record -- python serve.py &\n"
          "  opscope snapshot $! -o now.opscope\n",
          {{"output,o", "FILE", "the trace to write"},
           {"during", "A:B",
            "keep only what ran between these times, in nanoseconds of CLOCK_MONOTONIC"},
           {"quiet,q", "", "print warnings only"}},
          do_snapshot};
}

}  // namespace opscope::cli
