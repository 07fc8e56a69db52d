#pragma once

// Says what a recording lacks, and why.

#include "profiler/launch/job_processes.hpp"
#include "profiler/launch/recording.hpp"

namespace opscope::launch {

/// Adds the warnings to the trace, and the fact "cut" if the run did not finish.
void explain_gaps(const RecordOptions& options, const SpoolFolder& folder, const LeftBehind& left,
                  Recording& recording);

/// How to tell whether the recorder made the program fail; empty if it did not fail by itself.
std::string failure_hint(const RecordOptions& options, const Recording& recording);

}  // namespace opscope::launch
