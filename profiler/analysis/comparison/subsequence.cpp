#include "profiler/analysis/comparison/subsequence.hpp"

#include <algorithm>

#include "traces/model/trace.hpp"

namespace opscope::comparison {

std::vector<uint32_t> partners_in_order(const std::vector<uint64_t>& before,
                                        const std::vector<uint64_t>& after) {
  constexpr size_t kLargestTable = 50'000'000;
  std::vector<uint32_t> partner(after.size(), kNone);
  const size_t width = after.size() + 1;
  if (before.size() * width > kLargestTable) return partner;
  std::vector<uint16_t> length((before.size() + 1) * width, 0);
  for (size_t i = before.size(); i-- > 0;) {
    for (size_t j = after.size(); j-- > 0;) {
      length[i * width + j] =
          before[i] == after[j] ? length[(i + 1) * width + j + 1] + 1
                                : std::max(length[(i + 1) * width + j], length[i * width + j + 1]);
    }
  }
  for (size_t i = 0, j = 0; i < before.size() && j < after.size();) {
    if (before[i] == after[j]) {
      partner[j++] = static_cast<uint32_t>(i++);
    } else {
      ++(length[(i + 1) * width + j] >= length[i * width + j + 1] ? i : j);
    }
  }
  return partner;
}

}  // namespace opscope::comparison
