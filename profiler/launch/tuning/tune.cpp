#include "profiler/launch/tuning/tune.hpp"

#include <fstream>
#include "profiler/analysis/comparison/outputs.hpp"
#include "profiler/analysis/comparison/screening.hpp"
#include "profiler/launch/experiment.hpp"
#include "profiler/launch/spool_folder.hpp"
#include "profiler/launch/tuning/applying.hpp"
#include "profiler/launch/tuning/candidates.hpp"
#include "profiler/launch/tuning/trials.hpp"
#include "traces/support/error.hpp"
#include "traces/support/statistics.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

namespace fs = std::filesystem;
using comparison::OutputCheck;
using comparison::Screening;
using remedies::Automatic;
using remedies::Choice;
using remedies::find_automatic;

constexpr size_t kFewestConfirmingPairs = 4, kMostConfirmingPairs = 12;

bool holds(const Choices& choices, std::string_view id) {
  return std::ranges::count(choices, id, &Choice::id) > 0;
}

bool has_acted(const Trial& trial, const std::string& id) {
  return !find_automatic(id)->acts_on_calls() || trial.acted.contains(id);
}

/// Each after a line break.
std::string last_lines(const std::string& path) {
  constexpr std::streamoff kMostBytes = 2000;
  constexpr ptrdiff_t kMostLines = 12;
  std::ifstream file(path, std::ios::ate);
  file.seekg(std::max<std::streamoff>(file.tellg() - kMostBytes, 0));
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back('\n' + line);
  return join({lines.end() - std::min(std::ssize(lines), kMostLines), lines.end()}, "");
}

class Tuner {
 public:
  explicit Tuner(const TuneOptions& options)
      : options_(options),
        trials_(options.command, options.work_folder, options.budget_seconds,
                options.observer.waiting),
        tuning_{.tolerance = options.tolerance.value_or(kDefaultTolerance)} {}

  Tuning run() {
    if (measure_plain()) search();
    if (!kept_.empty()) confirm();
    if (kept_.empty())
      tuning_.gain = {
          plain_.ms, plain_.ms, {}, is_interrupted() ? Verdict::Untested : Verdict::Same};
    if (tuning_.saved_pairs == 0 && plain_.profile) {
      save(plain_.trace(), "before-001.opscope");
      if (!kept_.empty()) save(best_.trace(), "after-001.opscope");
      tuning_.saved_pairs = kept_.empty() ? 0 : 1;
    }
    if (kept_.empty()) mark_runs_rejected();
    leave_right_files();
    if (screening_.is_noisy())
      tuning_.warnings.emplace_back(
          "equal runs differ by more than 10% on this machine, so each remedy's own speed-up is "
          "rough, and a gain may have been missed");
    tuning_.runs = trials_.count();
    tuning_.seconds = trials_.seconds_spent();
    return tuning_;
  }

 private:
  bool is_interrupted() const { return tuning_.interruption != 0; }

  Trial run_trial(const Choices& choices, const std::string& pair = "") {
    Trial trial = trials_.run(choices, pair);
    tuning_.interruption = trial.interruption;
    if (trial.outcome == Trial::Outcome::OutOfDisk && !std::exchange(is_out_of_disk_, true))
      tuning_.warnings.push_back(
          fmt::format("the tuning stopped early: {} is full; set TMPDIR to a folder with more room",
                      system_temporary_folder()));
    tuning_.is_complete &=
        trial.outcome == Trial::Outcome::Done || trial.outcome == Trial::Outcome::Failed;
    return trial;
  }

  std::string why_stopped() const {
    return is_interrupted()  ? "interrupted"
           : is_out_of_disk_ ? "the disk is full"
                             : "out of budget";
  }

  /// The last run's results stay in the files that the program writes.
  void leave_right_files() {
    const auto is_right = [&] {
      return trials_.has_last_finished() &&
             (trials_.last_choices().empty() ||
              (trials_.last_choices() == kept_ && tuning_.gain.verdict == Verdict::Faster));
    };
    if (!is_right() && !is_interrupted()) {
      if (options_.observer.restoring) options_.observer.restoring();
      tuning_.interruption = trials_.run_plain().interruption;
    }
    if (is_right()) return;
    std::vector<std::string> ids;
    for (const Choice& choice : trials_.last_choices()) ids.push_back(choice.id);
    tuning_.warnings.push_back(fmt::format(
        "the last run was {}{}. Run the command again before you use any file that it writes",
        ids.empty() ? "the plain program" : "with " + join(ids, ", "),
        trials_.has_last_finished() ? "" : ", and did not finish"));
  }

  /// So that the runs of remedies that were not kept in the end show no gain.
  void mark_runs_rejected() {
    for (const auto& [name, path] : std::exchange(tuning_.files, {}))
      tuning_.files[name.starts_with("after-") ? "rejected" + name.substr(name.find('-')) : name] =
          path;
  }

  std::string save(const std::string& file, const std::string& name) {
    const fs::path path = fs::path(options_.work_folder) / name;
    std::error_code error;
    fs::rename(file, path, error);
    if (!error) tuning_.files[name] = path;
    return fs::path(options_.shown_folder) / name;
  }

  std::string describe_failure(const Trial& trial, const std::string& name) {
    if (last_lines(trial.output()).empty()) return trial.failure;
    return fmt::format("{}; its output is in {}", trial.failure,
                       save(trial.output(), name + ".txt"));
  }

  OutputCheck check(const Trial& trial) const {
    return comparison::compare_outputs(plain_.samples(), trial.samples(), tuning_.tolerance);
  }

  /// Twice, to see the noise, and whether the outputs repeat.
  bool measure_plain() {
    using enum Trial::Outcome;
    best_ = plain_ = run_trial({});
    if (plain_.outcome == OutOfBudget)
      throw Error(
          "`{}` cannot be tuned: {}. tune needs a short run that ends by itself; --budget allows a "
          "longer one",
          masked_command(options_.command), plain_.failure);
    if (plain_.outcome == OutOfDisk) throw Error("{}", tuning_.warnings.back());
    const Trial again = plain_.outcome == Done ? run_trial({}) : plain_;
    if (again.outcome == Failed)
      throw Error("`{}` cannot be tuned: {}{}", masked_command(options_.command), again.failure,
                  last_lines(again.output()));
    if (plain_.outcome != Done) return false;
    workload_.emplace(plain_.profile->trace);
    tuning_.facts = workload_->facts;
    tuning_.main_convolution = workload_->main_convolution;
    tuning_.versions = plain_.versions;
    tuning_.is_per_step = trials_.is_per_step();
    tuning_.gain = {plain_.ms, plain_.ms};
    tuning_.before_mb = plain_.peak_mb;
    if (again.outcome == Done) {
      screening_.add_repeat(plain_.ms, again.ms);
      repeatability_ = check(again).outcome;
      best_ = again;
      best_run_ = trials_.count();
    }
    if (options_.observer.measured_plain)
      options_.observer.measured_plain(tuning_, trials_.seconds_per_run(),
                                       trials_.budget_seconds());
    return true;
  }

  size_t pairs_to_confirm() const {
    return kept_.empty()
               ? kFewestConfirmingPairs
               : screening_.pairs_to_confirm(*tuning_.gain.speedup(), kFewestConfirmingPairs,
                                             kMostConfirmingPairs);
  }

  bool is_allowed(std::string_view id) const {
    return std::ranges::count(options_.skipped, id) == 0 &&
           (options_.only.empty() || std::ranges::count(options_.only, id) > 0);
  }

  TriedRemedy* row_of(std::string_view id) {
    const auto row = std::ranges::find(tuning_.remedies, id, &TriedRemedy::id);
    return row != tuning_.remedies.end() ? &*row : nullptr;
  }

  void search() {
    // What is left to gain changes with each remedy that is kept.
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      Choices candidates = candidates_for(*best_.profile, *workload_);
      for (const std::string& id : options_.only) {
        if (!holds(candidates, id) && find_automatic(id)->most_amount == 0)
          candidates.push_back({id});
      }
      for (const Choice& candidate : candidates) {
        if (row_of(candidate.id) != nullptr || !is_allowed(candidate.id)) continue;
        if (find_automatic(candidate.id)->compiles) try_small_gains_together();
        TriedRemedy row{candidate.id, candidate.amount};
        const bool is_run = may_try(row);
        if (is_run && options_.observer.trying) options_.observer.trying(row);
        if (is_run) try_remedy(row);
        if (is_run && options_.observer.tried) options_.observer.tried(row);
        tuning_.remedies.push_back(row);
        has_changed = row.status == RemedyStatus::Kept;
        if (has_changed) break;
      }
    }
    try_small_gains_together();
  }

  /// Gains that the noise hides one by one can show in their sum, or in quieter minutes.
  void try_small_gains_together() {
    constexpr double kPromising = 1.02;
    if (std::exchange(has_tried_together_, true)) return;
    Choices promising;
    for (const TriedRemedy& row : tuning_.remedies) {
      if (row.status == RemedyStatus::NoGain && row.reason.empty() && row.speedup > kPromising)
        promising.push_back({row.id, row.amount});
    }
    if (promising.size() < (screening_.is_noisy() ? 1U : 2U)) return;
    TriedRemedy row{promising.back().id, promising.back().amount};
    promising.pop_back();
    if (!may_try(row)) return;
    if (options_.observer.trying_together) options_.observer.trying_together(promising.size() + 1);
    try_remedy(row, promising);
    if (options_.observer.tried) options_.observer.tried(row);
    if (row.status == RemedyStatus::Kept) *row_of(row.id) = row;
  }

  bool may_try(TriedRemedy& row) {
    constexpr size_t kRunsToKeep = 3;
    const Automatic& remedy = *find_automatic(row.id);
    if (remedy.scope == Automatic::Scope::Runner && !is_runner_command(options_.command)) {
      row.status = RemedyStatus::NotApplicable;
      row.reason = "the command itself must be `opscope run`";
    } else if (row.id == remedies::kInferenceMode && records_gradients_ == false) {
      row.status = RemedyStatus::NotApplicable;
      row.reason = "it found no gradients to skip";
    } else if (remedy.lowers_precision && !options_.tolerance) {
      row.reason = "it lowers the precision, which needs --tolerance";
    } else if (is_interrupted() || is_out_of_disk_ ||
               !trials_.affords(kRunsToKeep + 2 * pairs_to_confirm())) {
      row.reason = why_stopped();
      tuning_.is_complete = false;
    }
    return row.reason.empty();
  }

  Choices joined(Choices choices, const Choice& candidate) const {
    const Automatic& remedy = *find_automatic(candidate.id);
    std::erase_if(choices, [&](const Choice& kept) { return kept.id == remedy.replaces; });
    if (remedy.scope == Automatic::Scope::InferenceCalls && records_gradients_ != false &&
        !holds(choices, remedies::kInferenceMode) &&
        std::ranges::count(options_.skipped, remedies::kInferenceMode) == 0)
      choices.push_back({std::string(remedies::kInferenceMode)});
    if (!holds(choices, candidate.id)) choices.push_back(candidate);
    return choices;
  }

  /// False, with the status set, if the run did not finish.
  bool is_usable(const Trial& trial, TriedRemedy& row) {
    if (trial.outcome == Trial::Outcome::Done) return true;
    const bool has_failed = trial.outcome == Trial::Outcome::Failed;
    row.status = has_failed ? RemedyStatus::Failed : RemedyStatus::NotTried;
    row.reason = has_failed ? describe_failure(trial, row.id) : why_stopped();
    tuning_.is_complete &= has_failed;
    return false;
  }

  /// Why a run's outputs cannot be compared; empty if they can.
  std::string why_unchecked(OutputCheck::Outcome outcome) const {
    using enum OutputCheck::Outcome;
    if (repeatability_ == Different) return "two runs of the plain program give different outputs";
    if (repeatability_ != Same) outcome = repeatability_;
    return outcome == NoOutputs     ? "opscope cannot see the model's outputs"
           : outcome == OtherInputs ? "the model's inputs differ from run to run"
                                    : "";
  }

  void try_remedy(TriedRemedy& row, const Choices& companions = {}) {
    Choices choices = kept_;
    for (const Choice& companion : companions) choices = joined(choices, companion);
    choices = joined(choices, {row.id, row.amount});
    const Trial first = run_trial(choices);
    if (!is_usable(first, row)) return;
    if (holds(choices, remedies::kInferenceMode))
      records_gradients_ = has_acted(first, std::string(remedies::kInferenceMode));
    if (!has_acted(first, row.id)) {
      row.status = RemedyStatus::NotApplicable;
      row.reason =
          first.reasons.contains(row.id) ? first.reasons.at(row.id) : "it found nothing to act on";
      return;
    }
    std::erase_if(choices, [&](const Choice& choice) { return !has_acted(first, choice.id); });
    const OutputCheck outputs = check(first);
    const std::string unchecked = why_unchecked(outputs.outcome);
    if (unchecked.empty()) row.error = outputs.error;
    if (unchecked.empty() && outputs.outcome == OutputCheck::Outcome::Different) {
      row.status = RemedyStatus::ChangesOutput;
      return;
    }
    row.setup_ms = std::max(first.setup_ms - best_.setup_ms, 0.0);
    if (first.peak_mb && best_.peak_mb) row.memory_mb = *first.peak_mb - *best_.peak_mb;
    const auto winner = race(choices, first, row);
    if (!winner) return;
    row.reason = unchecked;
    row.status = unchecked.empty() || options_.keeps_unchecked ? RemedyStatus::Kept
                                                               : RemedyStatus::Unchecked;
    if (row.status == RemedyStatus::Kept) keep(choices, *winner, row);
  }

  /// Times a candidate against the best so far. Gives its last run if it is faster.
  std::optional<Trial> race(const Choices& choices, Trial candidate, TriedRemedy& row) {
    constexpr size_t kStillFresh = 2;  // runs ago
    screening_.start_candidate();
    const auto run_side = [&](bool is_best) {
      if (!trials_.affords(1 + 2 * pairs_to_confirm()))
        return is_usable({Trial::Outcome::OutOfBudget}, row);
      const Trial trial = run_trial(is_best ? kept_ : choices);
      if (!is_usable(trial, row)) return false;
      (is_best ? best_ : candidate) = trial;
      if (is_best) best_run_ = trials_.count();
      return true;
    };
    if (trials_.count() - best_run_ > kStillFresh && !run_side(true)) return std::nullopt;
    for (;;) {
      const auto decision = screening_.add_pair(best_.ms, candidate.ms);
      row.speedup = screening_.speedup();
      row.status = RemedyStatus::NoGain;
      if (decision == Screening::Decision::Gain) return candidate;
      // The side that went last goes first, so that a steady drift cancels out.
      const bool is_best_first = best_run_ == trials_.count();
      if (decision == Screening::Decision::NoGain || !run_side(is_best_first) ||
          !run_side(!is_best_first))
        return std::nullopt;
    }
  }

  void keep(const Choices& choices, const Trial& run, const TriedRemedy& row) {
    for (const Choice& old : kept_) {
      if (holds(choices, old.id)) continue;
      row_of(old.id)->status = RemedyStatus::NoGain;
      row_of(old.id)->reason = fmt::format("{} takes its place", row.id);
    }
    for (const Choice& added : choices) {
      if (added.id == row.id || holds(kept_, added.id)) continue;
      if (row_of(added.id) == nullptr) tuning_.remedies.push_back({added.id});
      *row_of(added.id) = {.id = added.id,
                           .amount = added.amount,
                           .status = RemedyStatus::Kept,
                           .reason = fmt::format("timed together with {}", row.id)};
    }
    kept_ = choices;
    screening_.keep_candidate();
    best_ = run;
    best_run_ = trials_.count();
    tuning_.gain.after_ms /= *row.speedup;
    tuning_.error = row.error;
  }

  void give_up_all(RemedyStatus status, const std::string& reason) {
    for (const Choice& choice : kept_) {
      row_of(choice.id)->status = status;
      row_of(choice.id)->reason = reason;
    }
    kept_.clear();
    tuning_.error = tuning_.setup_ms = tuning_.after_mb = std::nullopt;
  }

  /// The runs of one side of the confirmation.
  struct Side {
    std::vector<double> ms, median_ms, setup_ms, peak_mb;
  };

  /// False if it has to end.
  bool run_fresh_pair(const std::string& id, std::array<Side, 2>& sides) {
    const size_t round = sides[0].ms.size();
    std::array<Trial, 2> pair;
    for (size_t place = 0; place < 2; ++place) {
      const size_t side = nth_turn(2 * round + place, 2).side;
      pair.at(side) = run_trial(side == 0 ? Choices() : kept_, fmt::format("{}-{}", id, round));
      if (pair.at(side).outcome == Trial::Outcome::Failed)
        give_up_all(RemedyStatus::Failed,
                    "in a fresh run, " + describe_failure(pair.at(side), "confirming"));
      if (pair.at(side).outcome != Trial::Outcome::Done) return false;
    }
    if (const OutputCheck outputs = check(pair[1]); why_unchecked(outputs.outcome).empty()) {
      tuning_.error = std::max(tuning_.error.value_or(0), outputs.error);
      if (outputs.outcome == OutputCheck::Outcome::Different) {
        give_up_all(RemedyStatus::ChangesOutput,
                    fmt::format("in a fresh run, by {:.1e}", outputs.error));
        return false;
      }
    }
    for (size_t side = 0; side < 2; ++side) {
      sides.at(side).ms.push_back(pair.at(side).ms);
      sides.at(side).median_ms.push_back(pair.at(side).median_ms);
      sides.at(side).setup_ms.push_back(pair.at(side).setup_ms);
      if (const auto mb = pair.at(side).peak_mb) sides.at(side).peak_mb.push_back(*mb);
      save(pair.at(side).trace(),
           fmt::format("{}-{:03}.opscope", side == 0 ? "before" : "after", round + 1));
    }
    ++tuning_.saved_pairs;
    return true;
  }

  /// The search picked its winners from its own runs, so only fresh ones measure them fairly.
  void confirm() {
    const std::string id = new_experiment_id();
    std::array<Side, 2> sides;
    size_t pairs = pairs_to_confirm();
    bool goes_on = !is_interrupted() && !is_out_of_disk_;
    // Each look is a chance of a false gain, so there are two at most.
    for (int look = 0; look < 2 && goes_on; ++look, pairs *= 2) {
      if (options_.observer.confirming) options_.observer.confirming(pairs - sides[0].ms.size());
      while (goes_on && sides[0].ms.size() < pairs)
        goes_on = trials_.affords(2) && run_fresh_pair(id, sides);
      if (kept_.empty() || sides[0].ms.size() < kFewestTestedRuns) break;
      tuning_.gain = judge(sides[0].ms, sides[1].ms, true, 1);
      goes_on = goes_on && tuning_.gain.verdict == Verdict::Same && tuning_.gain.speedup() > 1;
    }
    if (kept_.empty()) return;
    if (tuning_.is_per_step && !sides[0].ms.empty()) {
      tuning_.median_gain = judge(sides[0].median_ms, sides[1].median_ms, true, 1);
      if (tuning_.gain.verdict == Verdict::Faster && tuning_.median_gain->speedup() <= 1)
        return give_up_all(RemedyStatus::NoGain, "in fresh runs, only the fastest steps gained");
    }
    if (tuning_.gain.verdict == Verdict::Same || tuning_.gain.verdict == Verdict::Slower) {
      if (!is_interrupted()) {
        return give_up_all(
            RemedyStatus::NoGain,
            fmt::format("{} fresh pairs of runs gave {:.2f}x, which does not confirm it",
                        sides[0].ms.size(), *tuning_.gain.speedup()));
      }
      tuning_.gain.verdict = Verdict::Untested;
    }
    if (tuning_.gain.verdict == Verdict::Untested)
      tuning_.warnings.emplace_back("the gain was not confirmed on fresh runs");
    tuning_.setup_ms = std::max(median(sides[1].setup_ms).value_or(best_.setup_ms) -
                                    median(sides[0].setup_ms).value_or(plain_.setup_ms),
                                0.0);
    tuning_.after_mb = sides[1].peak_mb.empty() ? best_.peak_mb : median(sides[1].peak_mb);
  }

  const TuneOptions& options_;
  Trials trials_;
  Tuning tuning_;
  Screening screening_;
  std::optional<remedies::Workload> workload_;
  OutputCheck::Outcome repeatability_ = OutputCheck::Outcome::NoOutputs;
  std::optional<bool> records_gradients_;
  Trial plain_, best_;   ///< the first run, and the latest with all that is kept
  size_t best_run_ = 0;  ///< its number
  Choices kept_;
  bool has_tried_together_ = false, is_out_of_disk_ = false;
};

}  // namespace

Tuning tune(const TuneOptions& options) {
  // A request to stop that comes between two runs then ends the next one.
  const StopsDeferred deferred;
  return Tuner(options).run();
}

}  // namespace opscope::launch
