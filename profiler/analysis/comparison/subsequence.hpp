#pragma once

#include <cstdint>
#include <vector>

namespace opscope::comparison {

/// For each of `after`, its partner in the longest common subsequence, or kNone. Sequences that
/// are too long to compare have no partners.
std::vector<uint32_t> partners_in_order(const std::vector<uint64_t>& before,
                                        const std::vector<uint64_t>& after);

}  // namespace opscope::comparison
