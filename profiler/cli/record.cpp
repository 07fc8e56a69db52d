#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/recording.hpp"
#include "traces/error.hpp"
#include "traces/nesting.hpp"
#include "traces/text.hpp"

namespace opscope::cli {
namespace {

/// `python infer.py` is named for its script.
std::string name_of(const std::vector<std::string>& command) {
  const auto script =
      std::ranges::find_if(command, [](const std::string& word) { return word.ends_with(".py"); });
  return script != command.end() ? *script : command.front();
}

std::string summary(const Recording& recording) {
  const Trace& trace = recording.trace;
  const Nesting nesting(trace);
  uint64_t ops = 0;
  uint64_t executions = 0;
  uint64_t reorders = 0;
  uint64_t creations = 0;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const bool executed = trace.events.kind[event] == EventKind::Execution;
    ops += nesting.op(event) == event ? 1 : 0;
    executions += executed ? 1 : 0;
    reorders += executed && trace.descriptor(event).is_reorder ? 1 : 0;
    creations += trace.events.kind[event] == EventKind::Creation ? 1 : 0;
  }
  return fmt::format("recorded {}{} ({}) and {}\nnext: opscope report {}",
                     ops > 0 ? counted(ops, "op") + ", " : "",
                     counted(executions, "primitive execution"), counted(reorders, "reorder"),
                     counted(creations, "creation"), shell_quoted(recording.path));
}

int do_record(const Arguments& arguments) {
  RecordOptions options;
  options.launch.command = arguments.operands("COMMAND", 1);
  options.name = name_of(options.launch.command);
  options.output = arguments.text("output");
  if (arguments.has("output") && options.output.empty())
    throw Error("-o: the file's name is empty");
  options.layers = arguments.has("layers");
  options.dispatch = !arguments.has("no-dispatch");
  const Recording recording = record(options);
  // Nothing that we print may change the status, not even to a closed pipe.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  warn(recording.trace.warnings);
  if (!recording.path.empty() && !arguments.has("quiet")) tell(summary(recording));
  return pass_on(recording.ending);
}

}  // namespace

Command record_command() {
  return {"record",
          "[OPTIONS] -- COMMAND...",
          "Run a program unchanged and write one trace",
          "  opscope record -- python infer.py\n"
          "  opscope record --layers -o train.opscope -- python train.py --epochs 1\n",
          {{"output,o", "FILE", "the trace to write (default: NAME-TIMESTAMP.opscope)"},
           {"layers", "", "also record PyTorch's module paths, such as layer3.2.conv1"},
           {"no-dispatch", "",
            "do not ask oneDNN why it passes implementations over, which slows each cache miss a "
            "little"},
           {"quiet,q", "", "print warnings only"}},
          do_record,
          true};
}

}  // namespace opscope::cli
