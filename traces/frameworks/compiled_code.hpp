#pragma once

#include "traces/model/trace.hpp"

namespace opscope {

/// Adds one op for each stretch of torch.compile's code in which nothing else ran, and for each
/// call of a function that XLA compiled, so that their time has a row. Takes a finished trace.
void add_compiled_code(Trace& trace);

}  // namespace opscope
