#pragma once

// A oneDNN that is linked into another library exports nothing. Its log is turned on, and where its
// symbol table allows, patches take over the timing and silence the lines that they replace. What
// gets past the patches is therefore still logged.

#include "profiler/capture/modules.hpp"
#include "profiler/capture/recorder.hpp"

namespace opscope::capture {

/// Called when the copy in `module` reads its verbose variable, and returns the value for it.
/// No primitive can exist yet, and a thread that is creating one waits for this answer.
const char* attach_to_static_onednn(const Module& module, Recorder& recorder);

/// Whether a copy's executions are missing from its log, so that another source may add them.
bool has_withheld_exec_lines();

}  // namespace opscope::capture
