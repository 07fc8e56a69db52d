#pragma once

#include "profiler/analysis/comparison/alignment.hpp"

namespace opscope::comparison {

/// What changed in a row, apart from its time; empty if the traces show nothing.
std::string cause_of(const AlignedRow& row, const AlignedRow& everything);

/// Lines on the reorders and the creations of the two sides.
std::vector<Result::Remark> describe_overheads(const AlignedRow& everything);

}  // namespace opscope::comparison
