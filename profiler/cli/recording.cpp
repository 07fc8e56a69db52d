#include "profiler/cli/recording.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "profiler/cli/console.hpp"
#include "profiler/cli/installation.hpp"
#include "profiler/cli/machine.hpp"
#include "profiler/cli/spool_folder.hpp"
#include "traces/error.hpp"
#include "traces/importers/spool.hpp"
#include "traces/output_file.hpp"
#include "traces/spool_layout.hpp"
#include "traces/text.hpp"
#include "traces/trace_file.hpp"

namespace opscope::cli {
namespace {

namespace fs = std::filesystem;

/// A search path with our entries around the user's own.
std::string around(const char* variable, const std::string& before, const std::string& after = "") {
  const char* own = std::getenv(variable);
  std::vector<std::string> parts{before, own != nullptr ? own : "", after};
  std::erase(parts, "");
  return join(parts, ":");
}

Launch with_recorder(const RecordOptions& options, const SpoolFolder& folder) {
  Launch launch = options.launch;
  const std::string python = folder.listable(installed_file("share/opscope/python"));
  launch.variables[spool::kFolderVariable] = folder.path();
  launch.variables["LD_PRELOAD"] =
      around("LD_PRELOAD", folder.listable(installed_file("lib/opscope/libopscope_capture.so")));
  launch.variables["PYTHONPATH"] =
      around("PYTHONPATH", options.layers ? python + "/startup" : "", python);
  return launch;
}

std::string why_cut(const Ending& ending, const SpoolFolder& folder) {
  if (ending.signal != 0) return "the program was ended by " + signal_name(ending.signal);
  if (ending.interruption != 0)
    return "the program was interrupted by " + signal_name(ending.interruption);
  const auto [killed, running] = folder.unfinished_processes();
  if (!killed.empty() && ending.exit_code != 0)
    return fmt::format("a signal ended process {}", join(killed, ", "));
  if (!running.empty())
    return fmt::format("process {} was still running when the command returned",
                       join(running, ", "));
  return {};
}

std::string why_no_primitives(const Trace& trace, const SpoolFolder& folder) {
  if (folder.control().processes_loaded == 0) {
    return "nothing was recorded, because the recorder was never loaded: the program is linked "
           "fully statically, is setuid, or is built for another architecture or C library";
  }
  if (trace.environment.get("paused") == "yes")
    return "no oneDNN primitive ran while recording was not paused";
  if (trace.has(EventKind::Op)) {
    return "no oneDNN primitive ran in the recorded ops: oneDNN is off, or the framework chose "
           "other "
           "kernels for these sizes and data types";
  }
  return "no oneDNN primitive was recorded. Likely causes:\n"
         "- the program does not use oneDNN, or ended before it got there\n"
         "- the framework has it off (TensorFlow needs TF_ENABLE_ONEDNN_OPTS=1 on AMD and Arm)\n"
         "- a wrapper (sudo, env -i, ssh, a container) dropped LD_PRELOAD or OPSCOPE_SPOOL; record "
         "inside it\n"
         "- this oneDNN was built without verbose support, or was loaded with RTLD_DEEPBIND";
}

void describe_run(const RecordOptions& options, const SpoolFolder& folder, Recording& recording) {
  Trace& trace = recording.trace;
  Environment environment;
  std::vector<std::string> words;
  words.reserve(options.launch.command.size());
  for (const std::string& word : options.launch.command) words.push_back(shell_quoted(word));
  environment.set("source", "recording");
  environment.set("command",
                  options.shown_command.empty() ? join(words, " ") : options.shown_command);
  environment.set("exit_status", std::to_string(recording.ending.exit_code));
  describe_machine(environment);
  for (const auto& [key, value] : options.facts) environment.set(key, value);
  // What the program itself saw is truer than what it was started with.
  for (const auto& [key, value] : trace.environment.entries()) environment.set(key, value);
  trace.environment = environment;

  if (const std::string why = why_cut(recording.ending, folder); !why.empty()) {
    trace.environment.set("cut", why);
    trace.warnings.push_back(
        fmt::format("the run was cut: {}; the trace holds every event that had finished", why));
  }
  const auto killed = folder.unfinished_processes().killed;
  if (!killed.empty() && trace.environment.get("cut").empty()) {
    trace.warnings.push_back(
        fmt::format("a signal ended process {}, as happens to a pool's idle workers; its finished "
                    "events are kept",
                    join(killed, ", ")));
  }
  if (const int error = folder.control().write_errno; error != 0) {
    trace.environment.set("cut", std::string("recording stopped: ") + std::strerror(error));
    trace.warnings.push_back(fmt::format(
        "recording stopped early, and the program went on: cannot write under {}: {}. The trace is "
        "incomplete; TMPDIR chooses that folder",
        fs::path(folder.path()).parent_path().string(), std::strerror(error)));
  } else if (!trace.has(EventKind::Execution) && !options.is_runner) {
    trace.warnings.push_back(why_no_primitives(trace, folder));
  }
  if (options.layers && trace.has(EventKind::Op) && !trace.has(EventKind::Layer)) {
    trace.warnings.emplace_back(
        "--layers saw no module call: the model is compiled or scripted, or Python ignores "
        "PYTHONPATH (-I, -E, -S)");
  }
}

/// "NAME-TIMESTAMP.opscope". The name is claimed, because ranks can end in the same second.
std::string claim_default_path(std::string_view program) {
  constexpr size_t kLongestName = 64;
  std::string name = fs::path(program).stem().string().substr(0, kLongestName);
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && (c != '-' || &c == name.data()))
      c = '_';
  }
  const std::string stem = fmt::format("{}-{}", name, local_time("%Y%m%d-%H%M%S"));
  for (int attempt = 1;; ++attempt) {
    std::string path = stem + (attempt > 1 ? fmt::format("-{}", attempt) : "") + ".opscope";
    const int claimed = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (claimed >= 0) close(claimed);
    if (claimed >= 0 || errno != EEXIST) return path;
  }
}

/// Falls back on the temporary folder, since the run may have taken hours.
std::string save(const std::string& bytes, const std::string& path, const SpoolFolder& folder) {
  for (const std::string& candidate : {path, folder.path() + ".opscope"}) {
    try {
      OutputFile file(candidate);
      file.write(bytes);
      file.commit();
      return candidate;
    } catch (const Error& error) {
      warn({error.what()});
    }
  }
  return {};
}

}  // namespace

Recording record(const RecordOptions& options) {
  if (options.output == "-") throw Error("-o: standard output belongs to the program; name a file");
  // Fail now rather than after the run.
  if (std::error_code ignored; !fs::is_fifo(options.output, ignored)) {
    const OutputFile trial(options.output.empty() ? "trace.opscope" : options.output);
  }
  const StopsDeferred deferred;
  SpoolFolder folder(options.dispatch);
  Recording recording{run_child(with_recorder(options, folder)), {}, {}};
  if (recording.ending.start_errno != 0) {
    tell(fmt::format("cannot run {}: {}", options.launch.command.front(),
                     std::strerror(recording.ending.start_errno)));
    return recording;
  }
  if (options.is_runner && recording.ending.exit_code != 0 && recording.ending.signal == 0)
    return recording;
  const auto size_handler = std::signal(SIGXFSZ, SIG_IGN);
  try {
    recording.trace = read_spool(folder.path());
    describe_run(options, folder, recording);
    const std::string bytes = encode_trace_file(recording.trace);
    folder.share_with_outer_recording();
    folder.remove();  // first, as it may be what filled the disk
    const std::string path =
        options.output.empty() ? claim_default_path(options.name) : options.output;
    recording.path = save(bytes, path, folder);
    if (options.output.empty() && recording.path != path) unlink(path.c_str());
  } catch (const std::exception& error) {
    folder.keep();
    warn({fmt::format("cannot make a trace: {}; `opscope report {}` reads the raw records",
                      error.what(), folder.path())});
  }
  std::signal(SIGXFSZ, size_handler);
  return recording;
}

}  // namespace opscope::cli
