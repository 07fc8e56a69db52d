#pragma once

#include "traces/model/trace.hpp"

namespace opscope {

bool is_spool(const std::string& folder);
/// Joins the raw records of every recorded process into one trace, which may be empty.
/// If they are still writing, `until_ns` is a time on the monotonic clock that has passed, and what
/// ends later is left out. So is what starts before `from_ns`.
Trace read_spool(const std::string& folder, std::optional<int64_t> until_ns = std::nullopt,
                 int64_t from_ns = 0);

}  // namespace opscope
