#pragma once

#include "traces/file/spool_layout.hpp"
#include "traces/model/trace.hpp"

namespace opscope::spool {

/// What a span that the recorder wrote is in a trace. `layer` is an op's or an autograd node's.
std::pair<EventKind, Label> label_span(SpanKind kind, Framework framework, const std::string& name,
                                       const std::string& layer);

}  // namespace opscope::spool
