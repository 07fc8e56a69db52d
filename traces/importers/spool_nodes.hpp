#pragma once

// ONNX Runtime's nodes, which reach a recording through its own profiler.

#include <filesystem>

#include "traces/importers/spool_samples.hpp"

namespace opscope {

/// Adds the nodes that lie between those times. A run whose nodes are missing becomes one op, and
/// gets a warning. Returns whether the profiler's events took enough memory to distort the peak.
bool add_profiled_nodes(Trace& trace, const std::filesystem::path& folder,
                        const spool::ProcessesByStart& processes, int64_t from_ns,
                        int64_t until_ns);

}  // namespace opscope
