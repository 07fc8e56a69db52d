#pragma once

// Decides what to try, and what to keep. It starts no program itself. docs/tuning.md has the
// method.

#include "profiler/tuning/search/session.hpp"

namespace opscope::tuning {

struct SearchOptions {
  std::vector<Candidate> candidates;  ///< of alternatives, the one to prefer first
  std::vector<Timing> first_run;      ///< the plain program's requests, where they can race
  bool keeps_unchecked = false;
  SearchObserver observer;
};

/// Fills in the remedies and the result. `tuning` has the goal and the plain program's figures.
void search(Trials& trials, const SearchOptions& options, Tuning& tuning);

}  // namespace opscope::tuning
