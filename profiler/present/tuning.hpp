#pragma once

#include "profiler/analysis/comparison/tuning.hpp"
#include "profiler/table/result.hpp"

namespace opscope::present {

Result tuning_result(const Tuning& tuning);

/// "threads=4"
std::string remedy_name(const TriedRemedy& remedy);
/// "kept, 1.31x"
std::string describe_outcome(const TriedRemedy& remedy);

}  // namespace opscope::present
