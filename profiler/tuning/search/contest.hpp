#pragma once

// Times ways against each other, a round at a time: in one race, or in one run for each.

#include "profiler/tuning/search/session.hpp"

namespace opscope::tuning {

class Contest {
 public:
  /// `first_run` has the plain program's requests, which tell a race how large each one is.
  Contest(Session& session, bool races, const std::vector<Timing>& first_run);

  struct Round {
    std::optional<Choices> failed_way;
    std::string failure;
    bool compiled_too_long = false;
  };
  Round play(std::vector<Choices> ways);

  /// All of these are of the rounds since the last fresh start.
  std::optional<Estimate> gain(const Choices& before, const Choices& after) const;
  /// Of whole runs, while there is one of each and so no estimate.
  std::optional<double> first_ratio(const Choices& before, const Choices& after) const;
  size_t timings_of(const Choices& way) const;
  bool acted(const Choices& way, const std::string& id) const;
  /// Empty unless its outputs differ where the plain program's do not.
  std::optional<OutputCheck> wrong_outputs(const Choices& choices);
  std::optional<double> error_of(const Choices& way) const;

  size_t requests_in_a_run() const { return requests_in_a_run_; }
  bool races() const { return races_; }
  size_t runs_of_round(size_t ways) const { return races_ ? 1 : ways; }
  std::string reason_of(const std::string& id) const;
  const std::map<std::string, double>& layer_errors(const std::string& id) {
    return layer_errors_[id];
  }

  /// What was chosen on some timings cannot be tested on them.
  void start_afresh() { ways_.clear(); }
  void forget(const Choices& way) { ways_.erase(way); }
  /// For a remedy that does next to nothing: what is known of each way with it now stands for that
  /// way without it.
  void discount(const std::string& id);

 private:
  struct Way {
    size_t number;
    size_t timings = 0;
    WayReport report;
  };
  Way& way(const Choices& choices);
  void add(const Choices& choices, const WayReport& report);
  void add_notes(const Run& run);
  Round play_race(const std::vector<Choices>& ways);
  Round play_runs(std::vector<Choices> ways);

  Session* session_;
  bool races_;
  size_t requests_in_a_run_;
  std::vector<Timing> timings_;
  std::map<Choices, Way> ways_;
  size_t next_number_ = 1, spoilt_races_ = 0;
  int64_t rounds_ = 0;
  std::map<std::string, std::string> reasons_;
  std::map<std::string, std::map<std::string, double>> layer_errors_;
};

}  // namespace opscope::tuning
