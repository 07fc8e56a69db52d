#pragma once

#include "profiler/capture/modules.hpp"
#include "profiler/capture/onednn/abi.hpp"
#include "traces/file/spool_layout.hpp"

namespace opscope::capture {

/// Patches the copy of oneDNN in `module`, or leaves it untouched and says why. `version` is null
/// if unknown. Repeating the call repeats the answer.
spool::CaptureMethod patch_onednn(const Module& module, const dnnl::Version* version);

}  // namespace opscope::capture
