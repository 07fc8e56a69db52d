#pragma once

// What can be told of a recording's frameworks only once all its events are there.

#include "traces/model/trace.hpp"

namespace opscope {

/// Lists each framework once, in the order of its ops' time. One that was only loaded is left out.
void rank_frameworks(Trace& trace);

/// Gives the ops of a fixed program their place in it as their layer: "fused_conv2d.3" is the
/// fourth of its kind in a call.
void name_instructions(Trace& trace);

/// Warns of each framework whose model was called without any op that could be seen.
void warn_of_unseen_ops(Trace& trace);

}  // namespace opscope
