#pragma once

// What the parts of a search share: the rows so far, and what is known of the program.

#include <functional>

#include "profiler/tuning/search/trials.hpp"

namespace opscope::tuning {

constexpr double kLeastGain = 1.02;
/// For the whole tuning, unless there are remedies that need runs of their own.
constexpr size_t kUsualMostRuns = 12;

struct Candidate {
  Choice choice;
  bool can_race = false;
  bool is_allowed = true;  ///< else it can only be suggested
};

struct SearchProgress {
  enum class Stage : uint8_t { Screening, Deciding, Confirming };
  Stage stage;
  Choices remedies;
  size_t most_runs_left;
};

/// Each may be empty.
struct SearchObserver {
  std::function<void(const SearchProgress&)> progress;
  std::function<void(const TriedRemedy&)> decided;
};

class Session {
 public:
  Session(Trials& trials, Tuning& tuning, SearchObserver observer)
      : trials_(&trials), tuning_(&tuning), observer_(std::move(observer)) {}

  Trials& trials() const { return *trials_; }
  Tuning& tuning() const { return *tuning_; }

  struct Attempt {
    std::optional<Run> run;  ///< empty if it did not finish
    /// Only if that way fails again, and the plain program does not.
    std::optional<Choices> failed_way;
    std::string failure;
    bool compiled_too_long = false;
  };
  Attempt attempt(const Choices& way);
  Attempt attempt_race(const std::vector<Choices>& ways);

  /// False if the budget lacks room for so many runs, and the tuning is then incomplete.
  bool may_go_on(size_t runs);
  bool has_raced() const { return has_raced_; }
  bool is_halted() const { return !halt_.empty(); }
  const std::string& why_stopped() const { return is_halted() ? halt_ : kOutOfBudget; }

  /// Whether the plain program gives the same outputs twice. It is run, if that is not known.
  bool repeats();
  void note_plain(const OutputCheck& outputs);

  TriedRemedy& row(const Choice& choice);
  void decide(const Choice& choice, Status status, std::string reason = "");
  void tell(SearchProgress::Stage stage, const Choices& remedies, size_t most_runs_left) const;

 private:
  inline static const std::string kOutOfBudget = "out of budget";
  Attempt settle(Run run, const std::vector<Choices>& ways);
  bool is_usable(const Run& run);

  Trials* trials_;
  Tuning* tuning_;
  SearchObserver observer_;
  std::optional<bool> repeats_;
  size_t plain_failures_ = 0;
  bool has_raced_ = false;
  std::string halt_;
};

bool holds(const Choices& way, std::string_view id);
/// In order, and without any that the new one takes the place of.
Choices joined(Choices way, const Choice& choice);
Choices without(Choices way, std::string_view id);
bool are_alternatives(std::string_view a, std::string_view b);
bool is_approximate(const Choice& choice);
/// A setting acts wherever it is set.
bool has_acted(const WayReport& report, const std::string& id);

}  // namespace opscope::tuning
