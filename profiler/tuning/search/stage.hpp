#pragma once

// Finds which of some candidates make the program faster than what is kept already. Each is first
// screened alone. Those that are left then run together, and each must show on new timings that the
// others are slower without it.

#include "profiler/tuning/search/contest.hpp"

namespace opscope::tuning {

/// What is kept, and how much faster than the plain program that is.
struct Selection {
  Choices way;
  std::optional<Estimate> gain;
};

class Stage {
 public:
  Stage(Session& session, bool races, const std::vector<Timing>& first_run, Selection base,
        const std::vector<Candidate>& candidates);

  Selection run();
  /// After the outputs of all together have proved too far off: tries again with less precision
  /// lost. Empty if it kept no approximate remedy.
  std::optional<Selection> tighten(const OutputCheck& outputs);

 private:
  struct Entry : Candidate {
    enum class State : uint8_t { Open, Kept, Spare, Out } state = State::Open;
    std::optional<Estimate> alone;
  };
  using State = Entry::State;

  std::vector<Entry*> entries_in(std::initializer_list<State> states);
  Choices with_needs(const Choices& way, const Entry& entry) const;
  Choices members(const Entry* left_out = nullptr);
  /// The ways without it and with it.
  std::pair<Choices, Choices> contrast(const Entry& entry);
  void reject(Entry& entry, Status status, const std::string& reason = "");
  void reject_outputs(Entry& entry, const OutputCheck& outputs);
  void replace_member(Entry& entry);
  bool play(const std::vector<Choices>& ways, SearchProgress::Stage stage, size_t rounds_left);

  void screen();
  void screen_one(Entry& entry, bool is_last_round);
  void choose_among_alternatives();
  Selection decide();
  bool blame_outputs(const OutputCheck& outputs);
  size_t looks_allowed() const;
  /// False if a lower precision was dropped, so that the rest need new timings.
  bool judge(double chance, double share_used);
  void drop_member(Entry& entry, const std::string& reason);
  Selection selection();

  Session* session_;
  Contest contest_;
  Selection base_;
  std::vector<Entry> entries_;
  Contest::Round round_;
};

}  // namespace opscope::tuning
