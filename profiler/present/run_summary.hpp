#pragma once

// The sentences that several results share.

#include "profiler/analysis/common/costs.hpp"
#include "profiler/table/result.hpp"

namespace opscope::present {

using Remarks = std::vector<Result::Remark>;

/// A result with the environment, the warnings and the lines on what ran.
Result start_result(const Profile& profile);
/// The framework, the library, how it was captured and what fell back.
Remarks platform_remarks(const Facts& facts);

/// "10 inferred, 1 of them warm-up; a steady step takes 91.2 ms".
std::string describe_steps(const Profile& profile);
std::string describe_cache(const Trace& trace, const PrimitiveCosts& costs);
/// "12.5% of it", or of the logged work where the wall time is unknown.
std::string share_of_step(const Profile& profile, double ms);

inline void append(Remarks& remarks, const Remarks& more) {
  remarks.insert(remarks.end(), more.begin(), more.end());
}
/// The value of the total `step_source`.
std::string_view step_source_name(const Steps& steps);

}  // namespace opscope::present
