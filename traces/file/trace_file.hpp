#pragma once

// The .opscope file. docs/data.md describes it.

#include "traces/model/trace.hpp"
#include "traces/support/input.hpp"

namespace opscope {

constexpr uint32_t kTraceFormatVersion = 2;

/// Times are stored in whole nanoseconds.
std::string encode_trace_file(const Trace& trace);

bool is_trace_file(Input& input);
/// A cut or damaged file gives the events before the damage, and a warning.
Trace read_trace_file(Input& input);

}  // namespace opscope
