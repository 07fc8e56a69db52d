#pragma once

// Step inference, phase 3: share out what lies between a loop's repeats.
//
//   ... | lead-in  KEYS  tail | lead-in  KEYS  tail | ...
//
// Between two repeats lie the tail of one step (say, reading the loss) and the lead-in of the next
// (say, reordering its input). What also follows the very last repeat is tail; the rest leads in.

#include "traces/steps/loop.hpp"

namespace opscope {

/// A step for each repeat. There must be at least two.
std::vector<Lane::Cut> step_boundaries(const Loop& loop);

}  // namespace opscope
