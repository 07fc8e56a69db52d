#pragma once

#include "profiler/analysis/comparison/alignment.hpp"

namespace opscope::comparison {

/// Empty if the traces show nothing.
std::vector<RowCause> causes_of(const AlignedRow& row, const AlignedRow& everything);

}  // namespace opscope::comparison
