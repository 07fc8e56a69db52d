#pragma once

// Runs what was chosen as `apply` will, against the plain program, on fresh runs.

#include "profiler/tuning/search/stage.hpp"

namespace opscope::tuning {

struct Confirmation {
  Status status = Status::Kept;
  std::string reason;
  OutputCheck outputs;
  /// The search's own, which is the more precise, unless the fresh runs contradict it.
  std::optional<Estimate> gain;
  std::vector<Run> plain, tuned;
};

/// For the goal of memory, a slower program is no objection.
Confirmation confirm(Session& session, const Selection& selection, bool keeps_unchecked);

/// From whole runs. So few say little of their own noise, so the usual noise counts too.
Estimate gain_of_runs(const std::vector<Run>& before, const std::vector<Run>& after);

/// Runs the two ways once each, and first the one that went last before. Empty if both finished.
std::optional<Session::Attempt> run_pair(Session& session, const Choices& first,
                                         const Choices& second, std::vector<Run>& firsts,
                                         std::vector<Run>& seconds);

}  // namespace opscope::tuning
