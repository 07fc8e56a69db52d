#include "profiler/launch/recording.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "profiler/launch/installation.hpp"
#include "profiler/launch/machine.hpp"
#include "profiler/launch/process_files.hpp"
#include "profiler/launch/recording_warnings.hpp"
#include "profiler/launch/roofline.hpp"
#include "profiler/launch/sampler.hpp"
#include "profiler/launch/snapshot.hpp"
#include "traces/file/spool_layout.hpp"
#include "traces/file/trace_file.hpp"
#include "traces/importers/spool.hpp"
#include "traces/support/error.hpp"
#include "traces/support/output_file.hpp"
#include "traces/support/quantities.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kMoment(1000), kForEver = std::chrono::years(10);

template <size_t Size>
void store_path(const std::string& path, std::array<char, Size>& field) {
  if (path.size() >= Size) throw Error("opscope's own path is too long: {}", path);
  path.copy(field.data(), Size);
}

Program with_recorder(const RecordOptions& options, SpoolFolder& folder, int64_t window_start_ns) {
  const std::string recorder = folder.listable(installed_file("lib/opscope/libopscope_capture.so"));
  const std::string python = folder.listable(installed_file("share/opscope/python"));
  const std::string startup = options.hooks_python ? python + "/startup" : "";
  spool::Control control{spool::kMagic,  options.dispatch, options.patches, options.shapes,
                         options.memory, options.source,   options.layers,  options.stacks};
  control.has_steady_counter =
      file_text("/sys/devices/system/clocksource/clocksource0/current_clocksource") == "tsc\n";
  store_path(recorder, control.recorder_path);
  store_path(startup, control.python_startup);
  control.window = options.delay.count() > 0 ? spool::Window::Ahead : spool::Window::Open;
  control.window_start_ns = window_start_ns;
  control.limit_bytes = static_cast<uint64_t>(options.disk_limit_mb) << 20U;
  folder.write_control(control);
  if (options.stacks) folder.write_file(spool::kStacksName, "");
  Program program = options.program;
  program.variables[spool::kFolderVariable] = folder.records_path();
  program.extend_path("LD_PRELOAD", recorder);
  program.extend_path("PYTHONPATH", startup, python);
  return program;
}

/// The trace is renamed over its file, which would destroy a program or a script of the command.
void refuse_to_replace_input(const RecordOptions& options) {
  std::error_code ignored;
  if (!fs::is_regular_file(options.output, ignored) || fs::is_empty(options.output, ignored))
    return;
  const auto names_output = [&](std::string word) {
    // Also inside `sh -c "..."` and --option=FILE.
    if (fs::equivalent(word, options.output, ignored)) return true;
    std::ranges::replace_if(word, [](char c) { return contains("=;&|<>()'\"\t\n", {&c, 1}); }, ' ');
    return std::ranges::any_of(split(word, ' '), [&](std::string_view part) {
      return fs::equivalent(part, options.output, ignored);
    });
  };
  const bool is_program = access(options.output.c_str(), X_OK) == 0;
  if (!is_program && std::ranges::none_of(options.program.command, names_output) &&
      std::ranges::none_of(options.other_arguments, names_output))
    return;
  if (Input file(options.output); is_trace_file(file)) return;
  throw Error("{} is {}, and the trace would replace it; choose another name for -o",
              options.output, is_program ? "a program" : "part of the command");
}

Facts facts_of_launch(const RecordOptions& options) {
  Facts facts = options.facts;
  facts.source.set("recording");
  facts.command.set(options.shown_command.empty() ? shell_command(options.program.command)
                                                  : options.shown_command);
  describe_machine(facts);
  recall_roofline(facts);
  return facts;
}

void describe_run(const RecordOptions& options, bool has_ended, Recording& recording) {
  Trace& trace = recording.trace;
  Facts facts = facts_of_launch(options);
  if (has_ended) {
    facts.exit_status.set(std::to_string(recording.ending.exit_code));
    // Measuring takes every CPU, so it waits until the program has ended.
    if (!facts.peak_gflop_per_s && trace.events.size() > 0) measure_roofline(facts);
  } else {
    facts.cut.set("the window ended, and the program went on");
  }
  // What the program itself saw is truer than what it was started with.
  facts.overwrite(trace.facts);
  // The peak may have come after the last sample.
  const double peak_mb = to_mb(recording.ending.peak_resident_bytes);
  if (peak_mb > facts.peak_rss_mb.only().value_or(0))
    facts.peak_rss_mb.set(fmt::format("{:.1f}", peak_mb));
  if (facts.peak_includes_profiler) facts.peak_rss_mb = {};
  trace.facts = facts;
  name_host(trace);
}

/// "NAME-TIMESTAMP.opscope". The name is claimed, because ranks can end in the same second.
std::string claim_default_path(std::string_view program) {
  constexpr size_t kLongestName = 64;
  std::string name = valid_utf8(fs::path(program).stem().string());
  name.resize(whole_characters(name, kLongestName).size());
  for (char& c : name) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x80 && std::isalnum(byte) == 0 && (c != '-' || &c == name.data())) c = '_';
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
void save(const std::string& bytes, const std::string& path, const SpoolFolder& folder,
          Recording& recording) {
  for (const std::string& candidate : {path, folder.path() + ".opscope"}) {
    try {
      OutputFile file(candidate);
      file.write(bytes);
      file.commit();
      recording.path = candidate;
      return;
    } catch (const WriteError& error) {
      recording.problems.emplace_back(error.what());
      recording.write_errno = error.code;
    }
  }
}

bool would_lose_a_file(const RecordOptions& options, const Recording& recording) {
  std::error_code ignored;
  const bool has_failed = recording.ending.exit_code != 0 || recording.write_errno != 0;
  return has_failed && recording.trace.events.size() == 0 &&
         fs::is_regular_file(options.output, ignored) && !fs::is_empty(options.output, ignored);
}

/// `until_ns` is the end of the window, if the program runs on.
void make_trace(const RecordOptions& options, SpoolFolder& folder, const LeftBehind& left,
                std::optional<int64_t> until_ns, Recording& recording) {
  const auto size_handler = std::signal(SIGXFSZ, SIG_IGN);
  try {
    recording.trace = read_spool(folder.path(), until_ns);
    describe_run(options, !until_ns, recording);
    explain_gaps(options, folder, left, recording);
    if (options.stacks && recording.trace.activity.ticks.empty())
      recording.trace.warnings.emplace_back(
          "--stacks: none was sampled. That needs Linux 5.10 or later on x86-64, and a program "
          "without a sanitizer that runs for some milliseconds");
    recording.write_errno = folder.control().write_errno;
    const std::string bytes = encode_trace_file(recording.trace);
    folder.share_with_outer_recording();
    // First, as they may be what filled the disk.
    until_ns ? folder.remove_records() : folder.remove();
    if (would_lose_a_file(options, recording)) {
      recording.problems.push_back(
          fmt::format("nothing was recorded, so {} is left as it was", options.output));
    } else {
      const std::string path =
          options.output.empty() ? claim_default_path(options.name) : options.output;
      save(bytes, path, folder, recording);
      if (options.output.empty() && recording.path != path) unlink(path.c_str());
    }
  } catch (const std::exception& error) {
    folder.keep();
    recording.problems.push_back(
        fmt::format("cannot make a trace: {}; `opscope report {}` reads the raw records",
                    error.what(), folder.path()));
  }
  std::signal(SIGXFSZ, size_handler);
}

/// Opens and closes the window on time, and samples the processes while it is open.
class WindowKeeper {
 public:
  WindowKeeper(const RecordOptions& options, SpoolFolder& folder)
      : options_(options),
        folder_(folder),
        sampler_(folder),
        start_ns_(monotonic_ns() + options.delay.count()),
        window_(options.delay.count() > 0 ? spool::Window::Ahead : spool::Window::Open) {}

  int64_t start_ns() const { return start_ns_; }
  bool is_past() const { return window_ == spool::Window::Past; }
  Watcher watcher() {
    return {[this] { tick(); },
            [this](int pid) {
              if (window_ == spool::Window::Open) sampler_.sample_ended(pid);
            },
            [this] { return is_past(); },
            [this](int pid) {
              if (!options_.supervisor) return;
              Supervisor::kill_below(pid);
              kill_job(folder_);
            }};
  }

  void write_window() {
    if (!unwritten_end_ns_) return;
    Recording recording;
    make_trace(options_, folder_, {}, std::exchange(unwritten_end_ns_, {}), recording);
    if (options_.on_window_end) options_.on_window_end(recording);
  }

 private:
  /// A framework's profiler hands its events over when the program next runs its model.
  bool awaits_profile() const {
    constexpr int64_t kLongestWaitNs = 10'000'000'000;
    if (!unwritten_end_ns_ || monotonic_ns() > *unwritten_end_ns_ + kLongestWaitNs) return false;
    std::error_code absent;
    return std::ranges::any_of(
        fs::directory_iterator(folder_.records_path(), absent), [](const auto& entry) {
          return entry.path().filename().string().starts_with(spool::kOpenProfileName);
        });
  }

  void tick() {
    if (options_.supervisor) options_.supervisor->tick();
    // The trace is written a tick after the window has closed, when the program has been let go.
    if (is_past()) return awaits_profile() ? void() : write_window();
    if (window_ == spool::Window::Ahead && monotonic_ns() >= start_ns_) {
      start_ns_ = monotonic_ns();
      folder_.set_window(window_ = spool::Window::Open);
    }
    if (window_ != spool::Window::Open) return;
    if (!options_.duration || monotonic_ns() < start_ns_ + options_.duration->count())
      return sampler_.sample_if_due();
    sampler_.sample_all();
    unwritten_end_ns_ = monotonic_ns();
    folder_.set_window(window_ = spool::Window::Past);
  }

  const RecordOptions& options_;
  SpoolFolder& folder_;
  Sampler sampler_;
  std::optional<int64_t> unwritten_end_ns_;
  int64_t start_ns_;
  spool::Window window_;
};

}  // namespace

Recording record(const RecordOptions& options) {
  if (options.output == "-") throw Error("-o: standard output belongs to the program; name a file");
  refuse_to_replace_input(options);
  // Fail now rather than after the run.
  if (std::error_code ignored; !fs::is_fifo(options.output, ignored)) {
    const OutputFile trial(options.output.empty() ? "trace.opscope" : options.output);
  }
  const StopsDeferred deferred;
  SpoolFolder folder(options.temporary_folder);
  WindowKeeper window(options, folder);
  Program program = with_recorder(options, folder, window.start_ns());
  if (options.supervisor) program.time_to_stop = Supervisor::kTimeToStop;
  leave_facts_for_snapshots(facts_of_launch(options), folder);
  Recording recording{run_child(program, window.watcher()), {}, {}};
  window.write_window();
  if (recording.ending.runs_on && folder.has_links()) folder.keep();
  if (recording.ending.runs_on) return recording;
  if (recording.ending.start_errno != 0 ||
      (options.supervisor && options.supervisor->has_timed_out()))
    return recording;
  if (options.is_runner && recording.ending.exit_code != 0 && recording.ending.signal == 0)
    return recording;
  // Helpers such as Python's resource tracker end a moment after their parent.
  const LeftBehind left =
      wait_for_job(folder, options.waits && recording.ending.interruption == 0 ? kForEver : kMoment,
                   window.watcher());
  window.write_window();
  if (!window.is_past()) make_trace(options, folder, left, std::nullopt, recording);
  return recording;
}

}  // namespace opscope::launch
