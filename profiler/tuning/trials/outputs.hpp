#pragma once

// Whether two runs' models gave the same outputs on the same inputs. docs/tuning.md has the method.

#include "profiler/tuning/search/trials.hpp"
#include "profiler/tuning/trials/call_log.hpp"

namespace opscope::tuning {

struct OutputStandard {
  double tolerance = 0;
  std::optional<double> similarity;  ///< takes the place of the tolerance
  /// Else a call counts only if a remedy acted on it. A setting acts on all of them.
  bool counts_every_call = true;
  /// As in a server, where any worker may get any request.
  bool is_unordered = false;
};

/// Of the calls that `other` made in that way.
OutputCheck compare_outputs(const CallLog& reference, const CallLog& other, size_t way,
                            const OutputStandard& standard);

}  // namespace opscope::tuning
