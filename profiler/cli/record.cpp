#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/trace_options.hpp"
#include "profiler/launch/installation.hpp"
#include "profiler/launch/recording_warnings.hpp"
#include "traces/model/nesting.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {
namespace {

/// `python infer.py` is named for its script.
std::string name_of(const std::vector<std::string>& command) {
  const auto script =
      std::ranges::find_if(command, [](const std::string& word) { return word.ends_with(".py"); });
  return script != command.end() ? *script : command.front();
}

std::string summary(const launch::Recording& recording) {
  const Trace& trace = recording.trace;
  const Nesting nesting(trace);
  uint64_t ops = 0;
  auto executions = static_cast<uint64_t>(trace.untimed.calls);
  auto reorders = static_cast<uint64_t>(trace.untimed.reorder_calls);
  uint64_t creations = 0;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const bool executed = trace.events.kind[event] == EventKind::Execution;
    ops += nesting.op(event) == event ? 1 : 0;
    executions += executed ? 1 : 0;
    reorders += executed && trace.descriptor(event).is_reorder ? 1 : 0;
    creations += trace.events.kind[event] == EventKind::Creation ? 1 : 0;
  }
  std::vector<std::string> counts;
  if (ops > 0) counts.push_back(counted(ops, "op"));
  if (trace.has_compute || trace.untimed.calls > 0)
    counts.push_back(fmt::format("{} ({})", counted(executions, "primitive execution"),
                                 counted(reorders, "reorder")));
  const std::string start = join(counts, ", ");
  return fmt::format(
      "recorded {}{}\nnext: {} report {}", start,
      trace.has_creations ? (start.empty() ? "" : " and ") + counted(creations, "creation") : "",
      launch::own_command(), shell_path(recording.path));
}

std::optional<std::chrono::nanoseconds> seconds_option(const Arguments& arguments,
                                                       const std::string& name) {
  constexpr double kMostSeconds = 1e9;
  if (!arguments.has(name)) return std::nullopt;
  const auto seconds = parse_number(arguments.text(name));
  if (!seconds || !(*seconds >= 0 && *seconds <= kMostSeconds))
    throw Error("--{}: '{}' is not a number of seconds", name, arguments.text(name));
  return std::chrono::duration_cast<std::chrono::nanoseconds>(
      std::chrono::duration<double>(*seconds));
}

void tell_outcome(const launch::RecordOptions& options, const launch::Recording& recording,
                  bool is_quiet) {
  // Nothing that we print may change the status, not even to a closed pipe.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  if (const int error = recording.ending.start_errno; error != 0)
    tell(fmt::format("cannot run {}: {}", options.program.command.front(), std::strerror(error)));
  if (recording.ending.runs_on)
    tell("the trace is written, so the program runs on without opscope");
  warn(recording.problems);
  warn(recording.trace.warnings);
  if (const std::string hint = launch::failure_hint(options, recording); !hint.empty()) tell(hint);
  if (!recording.path.empty() && !is_quiet) tell(summary(recording));
}

int do_record(const Arguments& arguments) {
  launch::RecordOptions options;
  options.program.command = arguments.operands("COMMAND", 1);
  options.name = name_of(options.program.command);
  options.output = arguments.text("output");
  if (arguments.has("output") && options.output.empty())
    throw Error("-o: the file's name is empty");
  options.layers = arguments.has("layers");
  options.hooks_python = !arguments.has("no-calls");
  if (options.layers && !options.hooks_python)
    throw Error("--layers and --no-calls contradict each other");
  options.shapes = arguments.has("shapes");
  options.memory = arguments.has("memory");
  options.source = arguments.has("source");
  options.stacks = arguments.has("stacks");
  options.dispatch = arguments.has("dispatch");
  options.patches = !arguments.has("no-patch");
  options.waits = arguments.has("wait");
  options.delay = seconds_option(arguments, "delay").value_or(options.delay);
  options.duration = seconds_option(arguments, "duration");
  if (options.duration && options.duration->count() == 0) throw Error("--duration must be above 0");
  options.disk_limit_mb = arguments.integer("disk-limit", 1).value_or(options.disk_limit_mb);
  options.on_window_end = [&](const launch::Recording& window) {
    tell_outcome(options, window, arguments.has("quiet"));
  };
  const launch::Recording recording = launch::record(options);
  tell_outcome(options, recording, arguments.has("quiet"));
  return launch::pass_on(recording.ending);
}

}  // namespace

Command record_command() {
  return {"record",
          "[OPTIONS] -- COMMAND...",
          "Run a program unchanged and write one trace",
          "  opscope record -- python infer.py\n"
          "  opscope record --layers -o train.opscope -- python train.py --epochs 1\n"
          "  opscope record --delay 60 --duration 10 -- python serve.py\n",
          {{"output,o", "FILE", "the trace to write (default: NAME-TIMESTAMP.opscope)"},
           {"layers", "", "also record PyTorch's module paths, such as layer3.2.conv1"},
           {"shapes", "", "also record each op's input sizes, strides and types"},
           {"memory", "", "also record each op's page faults and allocations"},
           {"source", "", "also record the lines of the model and of your code that ran each op"},
           {"stacks", "", "also sample Python and native stacks, to name the time outside ops"},
           dispatch_option(),
           {"no-patch", "", "record a static oneDNN through its log, and leave its code untouched"},
           {"no-calls", "", "leave Python alone: no calls of the model, and no compiled kernels"},
           {"wait", "", "also wait for background processes that outlive the command"},
           {"delay", "SECONDS", "begin to record this long after the start"},
           {"duration", "SECONDS", "record this long, write the trace, and let the program run on"},
           {"disk-limit", "MB",
            fmt::format("stop recording at this much of raw records (default: {})",
                        launch::kDefaultDiskLimitMb)},
           {"quiet,q", "", "print warnings only"}},
          do_record,
          true};
}

}  // namespace opscope::cli
