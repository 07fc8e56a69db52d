#pragma once

// Starts the real program, within a budget of time.

#include "profiler/analysis/common/profile.hpp"
#include "profiler/launch/recording.hpp"
#include "profiler/tuning/trials/outputs.hpp"
#include "profiler/tuning/trials/requests.hpp"

namespace opscope::tuning {

struct TrialOptions {
  std::vector<std::string> command;
  std::string load;  ///< a shell command; the command is then a server
  /// Without one, it is set from the first run's length.
  std::optional<double> budget_seconds;
  double compile_seconds = 0;  ///< that each run with a compiler gets on top of the budget
  double tolerance = 0;
  std::optional<double> similarity;
  std::filesystem::path work_folder;
  std::filesystem::path shown_folder;  ///< where the kept files will be
  launch::WaitingObserver on_waiting;
};

class ProgramTrials final : public Trials {
 public:
  explicit ProgramTrials(TrialOptions options)
      : options_(std::move(options)), budget_seconds_(options_.budget_seconds.value_or(0)) {}

  /// The plain program, recorded. All later runs are held against it. Throws if it cannot be tuned.
  Run first_run();
  Run race(const std::vector<Choices>& ways) override;
  Run run(const Choices& way) override;
  /// Whatever is left of the budget. Given a name, the run is recorded and its trace kept.
  Run last_run(const Choices& way, const std::string& trace_name);

  bool affords(size_t runs) const override;
  size_t count() const override { return count_; }
  std::string keep_output(const std::string& name) override;

  /// Of the first run.
  const Profile& profile() const { return *profile_; }
  const CallLog& reference() const { return reference_; }
  std::optional<int64_t> callers() const;
  bool can_race() const { return main_model_ && (is_server() || !main_model_->is_concurrent); }
  Basis basis() const;

  /// The remedies of the last run, whose results are in the files that the program writes.
  const Choices& last_remedies() const { return last_remedies_; }
  bool has_last_finished() const { return has_last_finished_; }
  bool was_last_a_race() const { return was_last_a_race_; }
  int interruption() const { return interruption_; }
  bool is_out_of_disk() const { return is_out_of_disk_; }
  /// The paths of the traces and outputs to store, by their names.
  const std::map<std::string, std::string>& files() const { return files_; }
  double seconds_spent() const;
  double seconds_per_run() const { return usual_seconds_; }

 private:
  struct Plan;
  struct Start;

  bool is_server() const { return !options_.load.empty(); }
  std::filesystem::path folder() const {
    return options_.work_folder / (count_ == 1 ? "first" : "latest");
  }
  Start start(const Plan& plan, Run& run);
  Start start_program(const Plan& plan);
  launch::Program program_for(const Plan& plan) const;
  double time_limit(const Plan& plan) const;
  void report(const Plan& plan, const CallLog& log, Run& run) const;
  void time_alone(const Start& start, Run& run) const;
  Run run_alone(const Choices& way, const std::string& trace_name);
  std::string keep(const std::string& file, const std::string& name);

  TrialOptions options_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double budget_seconds_, first_seconds_ = 0, usual_seconds_ = 0;
  size_t count_ = 0;
  std::shared_ptr<const Profile> profile_;
  CallLog reference_;
  std::optional<MainModel> main_model_;
  size_t requests_ = 0;
  double request_ms_ = 0;
  Choices last_remedies_;
  bool has_last_finished_ = true, was_last_a_race_ = false, is_out_of_disk_ = false;
  int interruption_ = 0;
  std::map<std::string, std::string> files_;
};

}  // namespace opscope::tuning
