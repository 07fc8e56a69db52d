#pragma once

#include "traces/file/section_fields.hpp"
#include "traces/file/trace_file_layout.hpp"
#include "traces/model/trace.hpp"

namespace opscope::trace_file {

/// Does nothing for a section of any other type.
void read_activity(Section type, Fields& fields, Trace& trace);

}  // namespace opscope::trace_file
