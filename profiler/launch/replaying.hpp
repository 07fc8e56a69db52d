#pragma once

#include <functional>

#include "profiler/analysis/prediction/whatif.hpp"
#include "profiler/launch/child_process.hpp"

namespace opscope::launch {

struct ReplayRunner {
  std::string path;
  Facts facts;  ///< its oneDNN's version, instruction set and threads
};

/// Throws if the program is no runner.
ReplayRunner describe_runner(const std::string& path);

/// The installed runner whose oneDNN is nearest to the trace's. `on_skipped` hears why one of the
/// others is of no use.
ReplayRunner nearest_runner(const Facts& recorded,
                            const std::function<void(const std::string&)>& on_skipped);

struct Replay {
  Ending ending;
  /// Absent if the runner was interrupted, or failed and said why.
  std::optional<WhatIf> whatif;
};

Replay replay(const Profile& profile, const ReplayRunner& runner);

}  // namespace opscope::launch
