#pragma once

#include "traces/model/trace.hpp"

namespace opscope::launch {

/// Notes the CPU, how much of it may be used, the clock, and the variables that affect oneDNN.
void describe_machine(Facts& facts);

/// Says of every process that it ran on this machine.
void name_host(Trace& trace);

std::string local_time(const char* strftime_format);

}  // namespace opscope::launch
