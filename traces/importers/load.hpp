#pragma once

#include "traces/model/trace.hpp"
#include "traces/support/input.hpp"

namespace opscope {

/// Reads anything that opscope understands, told by content. "-" is standard input.
Trace load_trace(const std::string& path);
Trace load_trace(Input& input);
/// Merges the ranks of a job.
Trace load_traces(const std::vector<std::string>& paths);

/// Whether this begins the JSON of a measured result, such as that of `verify`, and so is no trace.
bool is_result_file(std::string_view head);

}  // namespace opscope
