#pragma once

// Before and after. docs/comparing.md gives the method.

#include "profiler/analysis/common/group_keys.hpp"

namespace opscope {

constexpr size_t kFewestTestedRuns = 3;

struct CompareOptions {
  std::vector<GroupKey> keys;  ///< empty for op where both sides have ops, else primitive
  size_t top = 0;              ///< 0 for every row
  std::string filter;
};

/// The runs of one side.
using Runs = std::vector<const Profile*>;

Result compare(const Runs& before, const Runs& after, const CompareOptions& options = {});

namespace comparison {
struct Alignment;
}
/// For several tables of one alignment, which stands in for the options' keys.
Result compare(const Runs& before, const Runs& after, comparison::Alignment aligned,
               const CompareOptions& options);

}  // namespace opscope
