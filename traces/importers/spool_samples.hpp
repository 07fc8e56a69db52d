#pragma once

#include <filesystem>
#include <map>

#include "traces/model/trace.hpp"

namespace opscope::spool {

/// By pid and then by start time, since a pid is several processes after an exec.
using ProcessesByStart = std::map<int64_t, std::map<int64_t, uint32_t>>;

std::optional<uint32_t> process_at(const ProcessesByStart& processes, int64_t pid, int64_t time_ns);

/// Adds the samples of memory and processor use that lie between two times.
void add_samples(Trace& trace, const std::vector<std::filesystem::path>& files,
                 const ProcessesByStart& processes, int64_t from_ns, int64_t until_ns);

}  // namespace opscope::spool
