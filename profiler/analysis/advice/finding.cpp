#include "profiler/analysis/advice/finding.hpp"

#include "traces/support/text.hpp"

namespace opscope {

std::string Ranked::text() const {
  return printable(join(names, ", ")) +
         (others > 0 ? " and " + std::to_string(others) + " more" : "");
}

}  // namespace opscope
