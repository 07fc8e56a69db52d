#include "profiler/launch/tuning/trials.hpp"

#include <cstring>

#include "profiler/analysis/common/costs.hpp"
#include "profiler/launch/process_files.hpp"
#include "profiler/launch/tuning/applying.hpp"
#include "profiler/remedies/automatic.hpp"
#include "traces/support/error.hpp"
#include "traces/support/statistics.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

namespace fs = std::filesystem;

constexpr double kUsualBudgetSeconds = 290, kFewestUsefulRuns = 24, kLongestFirstRunSeconds = 900;

bool compiles(const Choices& choices) {
  return std::ranges::any_of(choices, [](const remedies::Choice& choice) {
    return remedies::find_automatic(choice.id)->compiles;
  });
}

std::shared_ptr<const fs::path> scratch_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) return nullptr;
  return {new fs::path(fs::absolute(path)), [](const fs::path* own) {
            std::error_code ignored;
            fs::remove_all(*own, ignored);
            delete own;
          }};
}

std::map<std::string, std::string> texts_in(const fs::path& folder) {
  std::map<std::string, std::string> texts;
  std::error_code is_missing;
  for (const auto& file : fs::directory_iterator(folder, is_missing))
    texts[file.path().filename()] = file_text(file.path());
  return texts;
}

std::string failure_of(const Recording& recording, double seconds) {
  const Ending& ending = recording.ending;
  if (ending.start_errno != 0)
    return fmt::format("it cannot be started: {}", std::strerror(ending.start_errno));
  if (recording.has_timed_out) return fmt::format("it had not ended after {:.0f} s", seconds);
  if (ending.signal != 0) return "it died of " + signal_name(ending.signal);
  if (ending.exit_code != 0) return fmt::format("it ended with status {}", ending.exit_code);
  if (recording.path.empty()) return join(recording.problems, "; ");
  return recording.trace.events.size() == 0
             ? "nothing was recorded: " + join(recording.trace.warnings, "; ")
             : "";
}

double fast_step_ms(const Steps& steps) {
  // Steps far below the median do less work, such as a shorter input's.
  constexpr double kFastest = 0.1, kLeastOfMedian = 0.6;
  std::vector<double> times;
  for (const Step& step : steps.all()) {
    if (step.steady && !step.open_ended) times.push_back(step.wall_ms());
  }
  const double median_ms = *steps.steady_wall_ms();
  return std::max(quantile(times, kFastest).value_or(median_ms), kLeastOfMedian * median_ms);
}

double excess_of_first_steps(const Steps& steps, double step_ms) {
  constexpr uint32_t kStepsToSettle = 3;  // that folding a normalization takes
  double ms = 0;
  for (const Step& step : steps.all()) {
    if (step.lane == 0 && step.index < std::max(steps.warmup_count(), kStepsToSettle))
      ms += step.wall_ms() - step_ms;
  }
  return ms;
}

}  // namespace

Trials::Trials(std::vector<std::string> command, fs::path folder,
               std::optional<double> budget_seconds, WaitingObserver on_waiting)
    : on_waiting_(std::move(on_waiting)),
      command_(std::move(command)),
      folder_(std::move(folder)),
      has_own_budget_(!budget_seconds),
      budget_seconds_(budget_seconds.value_or(kUsualBudgetSeconds)) {}

double Trials::seconds_spent() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

bool Trials::affords(size_t runs) const {
  return seconds_spent() + static_cast<double>(runs) * usual_seconds_ <= budget_seconds_;
}

RecordOptions Trials::options_for(const Choices& choices, const Trial& trial) const {
  constexpr double kPatience = 3, kSlackSeconds = 10, kCompileSeconds = 900;
  RecordOptions options{.program = with_remedies(command_, choices), .output = trial.trace()};
  options.shown_command = shell_command(options.program.command);
  options.program.output_file = trial.output();
  options.ends_its_processes = true;
  if (count_ == 0) options.on_waiting = on_waiting_;
  options.temporary_folder = folder_;
  options.program.variables["OPSCOPE_TRIAL"] = *trial.folder;
  if (is_runner_command(command_)) {
    // Its inputs are files or come from a seed, so they need no check.
    const fs::path call = fs::path(trial.samples()) / "0-0" / "0";
    fs::create_directories(call / "inputs");
    set_runner_option(options.program.command, "save-outputs", call / "outputs");
    set_runner_option(options.program.command, "output", *trial.folder / "inner.opscope");
  }
  double seconds = count_ > 0 ? kPatience * plain_seconds_ +
                                    (compiles(choices) ? kCompileSeconds : kSlackSeconds)
                   : has_own_budget_ ? kLongestFirstRunSeconds
                                     : budget_seconds_;
  // A plain run that is cut short would only have to be made again.
  if (!has_own_budget_ && !choices.empty())
    seconds = std::min(seconds, budget_seconds_ - seconds_spent() - usual_seconds_);
  options.time_limit = std::chrono::nanoseconds(to_ns(1e3 * seconds));
  return options;
}

void Trials::measure(Trial& trial) {
  const Steps& steps = trial.profile->steps;
  if (count_ == 1) {
    steady_steps_ = steps.steady_wall_ms() ? steps.steady_count() : 0;
    steps_ = steps.count();
    step_source_ = steps.source();
  }
  trial.peak_mb = trial.profile->trace.facts.peak_rss_mb.only();
  // Inferred steps can be another unit of work once the ops have changed.
  const bool has_other_steps =
      steps.source() != step_source_ || !steps.steady_wall_ms() ||
      (step_source_ == Steps::Source::Inferred &&
       2 * std::max(steps.count(), steps_) > 3 * std::min(steps.count(), steps_));
  if (!is_per_step()) {
    trial.ms = trial.median_ms = overview(*trial.profile, {}).wall_ms.value_or(0);
  } else if (!has_other_steps) {
    trial.ms = fast_step_ms(steps);
    trial.median_ms = *steps.steady_wall_ms();
    trial.setup_ms = excess_of_first_steps(steps, trial.median_ms);
  }
  if (trial.ms > 0) return;
  trial.outcome = Trial::Outcome::Failed;
  trial.failure =
      "its steps cannot be matched with those of the first run; mark them with opscope.step()";
}

Trial Trials::run_plain() {
  budget_seconds_ = std::numeric_limits<double>::infinity();
  return run({});
}

Trial Trials::run(const Choices& choices, const std::string& pair) {
  using enum Trial::Outcome;
  if (count_ > 0 && !affords(1)) return {OutOfBudget};
  Trial trial{.folder = scratch_folder(folder_ / fmt::format("run-{}", count_ + 1))};
  if (!trial.folder) return {OutOfDisk};
  RecordOptions options = options_for(choices, trial);
  if (!pair.empty()) options.facts.pair.set(pair);
  const double start_seconds = seconds_spent();
  Recording recording = record(options);
  const double seconds = seconds_spent() - start_seconds;
  if (++count_ == 1) {
    plain_seconds_ = usual_seconds_ = seconds;
    if (has_own_budget_) budget_seconds_ = std::max(budget_seconds_, kFewestUsefulRuns * seconds);
  }
  if (compiles(choices) && has_own_budget_) {
    budget_seconds_ += std::max(seconds - usual_seconds_, 0.0);
  } else if (!recording.has_timed_out) {
    usual_seconds_ = (usual_seconds_ + seconds) / 2;
  }
  trial.interruption = recording.ending.interruption;
  trial.failure = failure_of(recording, seconds);
  const bool hit_budget = recording.has_timed_out &&
                          (count_ == 1 || (!has_own_budget_ && !choices.empty() &&
                                           seconds_spent() + usual_seconds_ >= budget_seconds_));
  const bool is_disk_full =
      recording.write_errno != 0 || (!trial.failure.empty() && fs::space(folder_).available == 0);
  last_choices_ = choices;
  has_last_finished_ = recording.ending.exit_code == 0 && trial.interruption == 0;
  trial.outcome = trial.interruption != 0 ? Interrupted
                  : is_disk_full          ? OutOfDisk
                  : hit_budget            ? OutOfBudget
                  : trial.failure.empty() ? Done
                                          : Failed;
  if (trial.outcome != Done) return trial;
  trial.profile = std::make_shared<const Profile>(std::move(recording.trace));
  trial.acted = texts_in(*trial.folder / "acted");
  trial.reasons = texts_in(*trial.folder / "reasons");
  trial.versions = texts_in(*trial.folder / "versions");
  measure(trial);
  return trial;
}

}  // namespace opscope::launch
