#pragma once

#include "profiler/tuning/search/stage.hpp"

namespace opscope::tuning {

/// Keeps what lowers the peak of memory, while all that is kept costs under 5% of the time.
Selection lower_peak(Session& session, const std::vector<Candidate>& candidates);

}  // namespace opscope::tuning
