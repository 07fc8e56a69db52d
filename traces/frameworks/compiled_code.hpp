#pragma once

#include "traces/model/trace.hpp"

namespace opscope {

/// The kernels that torch.compile generates are no ops to PyTorch. Adds one op for each stretch of
/// a compiled region in which nothing else ran, so that their time has a row. Takes a finished
/// trace.
void add_compiled_code(Trace& trace);

}  // namespace opscope
