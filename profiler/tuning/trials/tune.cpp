#include "profiler/tuning/trials/tune.hpp"

#include "profiler/launch/spool_folder.hpp"
#include "profiler/tuning/search/search.hpp"
#include "profiler/tuning/trials/candidates.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::tuning {
namespace {

std::string full_disk_message() {
  return fmt::format("the tuning stopped early: {} is full; set TMPDIR to a folder with more room",
                     launch::system_temporary_folder());
}

/// The last run's results stay in the files that the program writes, so it must be the plain
/// program or the confirmed one. The latter also gives the trace to compare with.
void finish_with_right_run(ProgramTrials& trials, const TuneObserver& observer, Tuning& tuning) {
  const Choices kept = tuning.kept();
  const auto is_right = [&] {
    return trials.has_last_finished() && !trials.was_last_a_race() &&
           (trials.last_remedies().empty() ||
            std::ranges::is_permutation(trials.last_remedies(), kept));
  };
  if (!kept.empty() && trials.interruption() == 0) {
    observer.finishing(false);
    trials.last_run(kept, "after-001.opscope");
  }
  if (!is_right() && trials.interruption() == 0) {
    observer.finishing(true);
    trials.last_run({}, "");
  }
  if (is_right()) return;
  std::vector<std::string> ids;
  for (const Choice& choice : trials.last_remedies()) ids.push_back(choice.id);
  tuning.warnings.push_back(fmt::format(
      "the last run was {}{}. Run the command again before you use any file that it writes",
      ids.empty() ? "the plain program" : "with " + join(ids, ", "),
      trials.has_last_finished() ? "" : ", and did not finish"));
}

}  // namespace

TuneOutcome tune(const TuneOptions& options) {
  // A request to stop that comes between two runs then ends the next one.
  const launch::StopsDeferred deferred;
  ProgramTrials trials(options.trials);
  const Run first = trials.first_run();
  if (first.outcome == Run::Outcome::OutOfDisk) throw Error("{}", full_disk_message());
  if (first.outcome == Run::Outcome::Interrupted) return {.interruption = trials.interruption()};
  Tuning tuning{.facts = trials.profile().trace.facts,
                .versions = trials.reference().versions,
                .goal = options.goal,
                .basis = trials.basis(),
                .gain = {first.mean_ms, first.mean_ms, {}, Verdict::Same},
                .before_mb = first.peak_mb,
                .tolerance = options.trials.tolerance,
                .least_similarity = options.trials.similarity};
  const TuneObserver& observer = options.observer;
  observer.measured_plain(tuning, trials.seconds_per_run());
  const auto on_progress = [&](const SearchProgress& progress) {
    observer.progress(progress, trials.count() + 1,
                      static_cast<double>(progress.most_runs_left) * trials.seconds_per_run());
  };
  search(trials,
         {candidates_for(trials, options, tuning),
          first.timings,
          options.keeps_unchecked,
          {on_progress, observer.decided}},
         tuning);
  if (trials.is_out_of_disk()) tuning.warnings.push_back(full_disk_message());
  finish_with_right_run(trials, observer, tuning);
  std::ranges::stable_partition(tuning.remedies,
                                [](const TriedRemedy& row) { return row.status == Status::Kept; });
  tuning.is_interrupted = trials.interruption() != 0;
  if (!tuning.is_complete && tuning.kept().empty()) tuning.gain.verdict = Verdict::Untested;
  tuning.runs = static_cast<int64_t>(trials.count());
  tuning.seconds = trials.seconds_spent();
  return {tuning, trials.files(), trials.interruption()};
}

}  // namespace opscope::tuning
