#pragma once

#include "profiler/tuning/trials/tune.hpp"

namespace opscope::tuning {

/// What to try on the plain program: the remedies of its findings, and those that only timing can
/// judge. One that is worth a try but may not have it gets a row in `tuning`.
std::vector<Candidate> candidates_for(const ProgramTrials& trials, const TuneOptions& options,
                                      Tuning& tuning);

}  // namespace opscope::tuning
