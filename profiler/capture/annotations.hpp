#pragma once

#include "opscope/opscope.h"

namespace opscope::capture {

/// The table behind the public header. Null when this process is not being recorded.
const opscope_api* annotation_api();

}  // namespace opscope::capture
