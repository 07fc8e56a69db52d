#pragma once

#include <cstdint>

namespace opscope::capture {

/// Registers for PyTorch's op callbacks if it is loaded. Cheap to repeat.
void attach_to_pytorch();

/// The number that this thread's next autograd node will get; 0 without PyTorch.
uint32_t next_autograd_node();

}  // namespace opscope::capture
