#pragma once

#include "traces/model/trace.hpp"
#include "traces/support/input.hpp"

namespace opscope {

/// The events keep the file's own times, and each run is a step. There may be none.
Trace read_onnxruntime_profile(Input& input);

}  // namespace opscope
