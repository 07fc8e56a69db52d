#pragma once

#include "traces/model/trace.hpp"

namespace opscope {

bool is_spool(const std::string& folder);
/// Joins the raw records of every recorded process into one trace, which may be empty.
Trace read_spool(const std::string& folder);

}  // namespace opscope
