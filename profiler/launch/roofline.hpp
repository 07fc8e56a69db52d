#pragma once

// This machine's peak arithmetic and memory bandwidth. They are measured once, and then stored.

#include "traces/model/facts.hpp"

namespace opscope::launch {

/// Adds the stored peaks for the CPUs that `facts` names, if there are any.
void recall_roofline(Facts& facts);

/// Takes every CPU for about half a second. A machine that is busy is left for another time.
void measure_roofline(Facts& facts);

}  // namespace opscope::launch
