#pragma once

#include "traces/model/trace.hpp"
#include "traces/support/input.hpp"

namespace opscope {

bool has_verbose_records(std::string_view text);

/// Reads a oneDNN verbose log of any release, mixed with any other output.
/// Throws if it holds no usable record.
Trace read_verbose_log(Input& input);

}  // namespace opscope
