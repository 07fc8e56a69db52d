#pragma once

#include "profiler/analysis/common/requests.hpp"
#include "profiler/analysis/common/thread_use.hpp"
#include "profiler/present/run_summary.hpp"

namespace opscope::present {

/// "52.1 ms (mean of 57): preparing 1.20 ms, the model 48.0 ms..."
std::string describe_requests(const RequestTimes& requests);
/// The use of the CPUs, and the pools; nothing if neither is known.
Remarks thread_remarks(const Trace& trace, const ThreadUse& use);
Table pools_table(const Trace& trace, const ThreadUse& use);

}  // namespace opscope::present
