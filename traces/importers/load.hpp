#pragma once

#include "traces/importers/input.hpp"
#include "traces/trace.hpp"

namespace opscope {

/// Reads anything that opscope understands, told by content. "-" is standard input.
Trace load_trace(const std::string& path);
Trace load_trace(Input& input);
/// Merges the ranks of a job.
Trace load_traces(const std::vector<std::string>& paths);

}  // namespace opscope
