#include "profiler/launch/recording_warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <set>

#include "profiler/analysis/common/group_keys.hpp"
#include "traces/frameworks/frameworks.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

std::string why_cut(const Ending& ending, const LeftBehind& left) {
  if (ending.signal != 0) return "the program was ended by " + signal_name(ending.signal);
  // A program may catch the signal and finish. A shell whose child did not gives this status.
  if (ending.interruption != 0 && ending.exit_code == 128 + ending.interruption)
    return "the program was interrupted by " + signal_name(ending.interruption);
  if (!left.ended_abruptly.empty() && ending.exit_code != 0)
    return fmt::format("process {} was killed or crashed", join(left.ended_abruptly, ", "));
  if (!left.running.empty()) {
    return fmt::format("process {} was still running when the command returned",
                       join(left.running, ", "));
  }
  return {};
}

std::string_view why_lost(spool::Obstacle obstacle) {
  switch (obstacle) {
    case spool::Obstacle::StaticProgram: return "it is linked fully statically";
    case spool::Obstacle::OtherPlatform: return "it is built for another architecture or C library";
    case spool::Obstacle::SetuidProgram:
      return "it runs with another user's rights, and the loader then refuses the recorder";
    case spool::Obstacle::NoAccess:
      return "after a change of user or root folder it could not reach the recorder or TMPDIR; put "
             "both where every user can";
    case spool::Obstacle::None: break;
  }
  return "it could not be followed";
}

std::vector<std::string> lost_processes(const spool::Control& control) {
  std::set<std::string> warnings;
  for (size_t i = 0; i < std::min<size_t>(control.lost_count, control.lost.size()); ++i) {
    const auto& [obstacle, name, pid] = control.lost[i];
    if (obstacle == spool::Obstacle::None) continue;
    warnings.insert(fmt::format("events of the process `{}` are missing: {}",
                                std::string_view(name.data(), strnlen(name.data(), name.size())),
                                why_lost(obstacle)));
  }
  std::vector<std::string> all(warnings.begin(), warnings.end());
  if (control.lost_count > control.lost.size())
    all.push_back(
        fmt::format("{} more could not be followed", control.lost_count - control.lost.size()));
  return all;
}

std::string why_no_primitives(const Trace& trace, const SpoolFolder& folder, bool has_window) {
  if (folder.control().processes_loaded == 0) {
    return "nothing was recorded, because the recorder was never loaded: the program is linked "
           "fully statically, is setuid, or is built for another architecture or C library";
  }
  if (folder.control().window == spool::Window::Ahead)
    return "nothing was recorded: the program ended before --delay had passed";
  if (has_window && !trace.has(EventKind::Op))
    return "no oneDNN primitive ran in the window that --delay and --duration give";
  if (trace.facts.paused) return "no oneDNN primitive ran while recording was not paused";
  if (trace.has(EventKind::Op)) {
    if (main_traits(trace.facts).eager_ops_skip_onednn)
      return "no oneDNN primitive ran in the recorded ops: this framework uses it only in a "
             "predictor that has it on";
    return "no oneDNN primitive ran in the recorded ops: oneDNN is off, or the framework chose "
           "other kernels for these sizes and data types";
  }
  return "no oneDNN primitive was recorded. Likely causes:\n"
         "- the program does not use oneDNN, or ended before it got there\n"
         "- the framework has it off (TensorFlow needs TF_ENABLE_ONEDNN_OPTS=1 on AMD and Arm)\n"
         "- it was started by another service (ssh, a container engine, a batch queue); record "
         "inside that\n"
         "- it uses ONNX Runtime from another language than Python; turn on that library's "
         "profiling, and open its file with `opscope report`\n"
         "- this oneDNN was built without verbose support, or was loaded with RTLD_DEEPBIND";
}

/// A shell has then said so, and no other explanation is wanted.
bool was_not_found(const Recording& recording) {
  constexpr int kNotExecutable = 126, kNotFound = 127;
  const Ending& ending = recording.ending;
  return ending.signal == 0 && recording.trace.events.size() == 0 &&
         (ending.exit_code == kNotExecutable || ending.exit_code == kNotFound);
}

/// From 3.5, a dispatch message fixes a descriptor's text before its layouts are chosen.
bool is_spoilt_by_dispatch(const Descriptor& descriptor) {
  return descriptor.kind == PrimitiveKind::Rnn &&
         std::ranges::count(descriptor.tensors, "any", &TensorDesc::format) > 0;
}

}  // namespace

void explain_gaps(const RecordOptions& options, const SpoolFolder& folder, const LeftBehind& left,
                  Recording& recording) {
  Trace& trace = recording.trace;
  std::vector<std::string>& warnings = trace.warnings;
  if (const std::string why = why_cut(recording.ending, left); !why.empty()) {
    trace.facts.cut.set(why);
    warnings.push_back(fmt::format(
        "the run was cut: {}; the trace holds every event that had finished{}", why,
        left.running.empty() || options.waits ? "" : ". `record --wait` waits for every process"));
  } else if (!left.ended_abruptly.empty()) {
    warnings.push_back(
        fmt::format("process {} was killed or crashed, as happens to a pool's idle workers; its "
                    "finished events are kept",
                    join(left.ended_abruptly, ", ")));
  }
  const spool::Control control = folder.control();
  const std::string temporary_folder = std::filesystem::path(folder.path()).parent_path();
  if (folder.was_removed()) {
    trace.facts.cut.set("the program removed the raw records");
    warnings.push_back(fmt::format(
        "events are lost: the raw records under {} were removed while the program ran, as when a "
        "job empties its TMPDIR. Give opscope a folder of its own: TMPDIR=/var/tmp opscope record "
        "-- env TMPDIR={} COMMAND",
        temporary_folder, shell_quoted(temporary_folder)));
    return;
  }
  for (std::string& warning : lost_processes(control)) warnings.push_back(std::move(warning));
  if (control.claimed_bytes > control.limit_bytes) {
    trace.facts.cut.set("recording stopped at its disk limit");
    warnings.push_back(fmt::format(
        "recording stopped early, and the program went on: the raw records reached {} MB. "
        "--disk-limit raises that, and --delay and --duration record a part of a long run",
        options.disk_limit_mb));
  } else if (control.write_errno != 0) {
    const char* error = std::strerror(control.write_errno);
    trace.facts.cut.set(std::string("recording stopped: ") + error);
    warnings.push_back(fmt::format(
        "recording stopped early, and the program went on: cannot write under {}: {}. The trace is "
        "incomplete; TMPDIR chooses that folder",
        temporary_folder, error));
  } else if (trace.has_compute && !trace.has(EventKind::Execution) && !options.is_runner &&
             control.lost_count == 0 && left.running.empty() && !was_not_found(recording)) {
    warnings.push_back(
        why_no_primitives(trace, folder, options.delay.count() > 0 || options.duration));
  }
  if (options.layers && trace.has(EventKind::Op) && !has_layers(trace)) {
    warnings.emplace_back(
        "--layers saw no module call: the model is compiled or scripted, or Python ignores "
        "PYTHONPATH (-I, -E, -S)");
  }
  if (options.dispatch && std::ranges::any_of(trace.descriptors, is_spoilt_by_dispatch)) {
    warnings.emplace_back(
        "with --dispatch, oneDNN describes an RNN before it has chosen its layouts, so they read "
        "'any'; record without it to see them");
  }
}

std::string failure_hint(const RecordOptions& options, const Recording& recording) {
  const Ending& ending = recording.ending;
  constexpr std::array kFaults{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
  const bool failed = ending.signal != 0 ? std::ranges::count(kFaults, ending.signal) > 0
                                         : ending.exit_code != 0 && ending.interruption == 0;
  if (!failed || ending.start_errno != 0 || was_not_found(recording)) return {};
  std::vector<std::string> remedies;
  if (options.dispatch)
    remedies.emplace_back("without --dispatch, whose messages crash some releases of oneDNN");
  if (options.layers) remedies.emplace_back("without --layers");
  if (options.hooks_python && recording.trace.facts.framework)
    remedies.emplace_back("with --no-calls");
  if (std::ranges::count(recording.trace.facts.capture.all(), Capture::Patched) > 0)
    remedies.emplace_back("with --no-patch");
  return fmt::format(
      "the program {}. To tell whether recording was the cause, run it alone:\n  {}\nIf it works "
      "then, that is a fault of opscope's{}",
      ending.signal != 0 ? "crashed" : fmt::format("failed with status {}", ending.exit_code),
      masked_command(options.program.command),
      remedies.empty() ? "" : "; try recording " + join(remedies, ", or "));
}

}  // namespace opscope::launch
