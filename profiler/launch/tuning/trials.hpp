#pragma once

// Runs a program with one set of remedies after another, within a budget of time.

#include <filesystem>
#include <memory>

#include "profiler/analysis/common/profile.hpp"
#include "profiler/launch/recording.hpp"
#include "profiler/remedies/remedy.hpp"

namespace opscope::launch {

using Choices = std::vector<remedies::Choice>;

/// One run.
struct Trial {
  enum class Outcome : uint8_t { Done, Failed, OutOfBudget, Interrupted, OutOfDisk };
  Outcome outcome = Outcome::Done;
  std::string failure;
  int interruption = 0;

  std::shared_ptr<const Profile> profile;
  /// Of a fast steady step, since other load only ever adds time; of the whole run if it has none.
  double ms = 0;
  double median_ms = 0;
  double setup_ms = 0;  ///< that its first steps took beyond the median
  std::optional<double> peak_mb;
  /// Left by the program's Python: each by a remedy's id, and the versions by a framework's module.
  std::map<std::string, std::string> acted, reasons, versions;

  /// Its files, which last as long as a copy of this does.
  std::shared_ptr<const std::filesystem::path> folder;
  std::string samples() const { return *folder / "samples"; }
  std::string output() const { return *folder / "output.txt"; }
  std::string trace() const { return *folder / "trace.opscope"; }
};

class Trials {
 public:
  /// Without a budget, it sets one from the first run's length, and does not count compiling.
  Trials(std::vector<std::string> command, std::filesystem::path folder,
         std::optional<double> budget_seconds, WaitingObserver on_waiting);

  /// The first must be of the plain program, which the later ones are held against.
  Trial run(const Choices& choices, const std::string& pair = "");

  /// Whatever is left of the budget.
  Trial run_plain();
  /// Those of the last run, whose results are in the files that the program writes.
  const Choices& last_choices() const { return last_choices_; }
  bool has_last_finished() const { return has_last_finished_; }

  /// Whether the budget has room for so many more.
  bool affords(size_t runs) const;
  size_t count() const { return count_; }
  double seconds_spent() const;
  double budget_seconds() const { return budget_seconds_; }
  double seconds_per_run() const { return usual_seconds_; }
  bool is_per_step() const { return steady_steps_ > 0; }

 private:
  RecordOptions options_for(const Choices& choices, const Trial& trial) const;
  void measure(Trial& trial);

  WaitingObserver on_waiting_;
  Choices last_choices_;
  bool has_last_finished_ = true;
  std::vector<std::string> command_;
  std::filesystem::path folder_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool has_own_budget_;
  double budget_seconds_, plain_seconds_ = 0, usual_seconds_ = 0;
  size_t count_ = 0;
  uint32_t steady_steps_ = 0, steps_ = 0;
  Steps::Source step_source_ = Steps::Source::None;
};

}  // namespace opscope::launch
