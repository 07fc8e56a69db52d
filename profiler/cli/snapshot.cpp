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

int do_snapshot(const Arguments& arguments) {
  const std::string& word = arguments.operands("PID", 1, 1).front();
  const auto pid = parse_integer(word);
  if (!pid || *pid < 1 || *pid > INT32_MAX) throw Error("'{}' is not a process id", word);
  const std::string path = arguments.text("output");
  if (path.empty() || path == "-") throw Error("name the trace to write with -o FILE");
  OutputFile file(path);
  const Trace trace = launch::take_snapshot(static_cast<int>(*pid));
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
          {{"output,o", "FILE", "the trace to write"}, {"quiet,q", "", "print warnings only"}},
          do_snapshot};
}

}  // namespace opscope::cli
