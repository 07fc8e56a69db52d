#pragma once

// Puts what the recorder noted about its own work into words.

#include <string_view>

#include "traces/file/spool_layout.hpp"

namespace opscope {

/// The environment's "capture": interposed, patched or log.
std::string_view method_name(spool::CaptureMethod method);
/// Why the log had to be used; empty for the other methods.
std::string_view reason_for_log(spool::CaptureMethod method);
std::string_view shortfall_warning(spool::Shortfall shortfall);

}  // namespace opscope
