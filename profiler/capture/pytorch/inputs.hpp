#pragma once

// Reads an op's tensors out of PyTorch's own structures. Its getters would throw, and log, for
// nested, sparse and symbolic tensors, and PyTorch 1 exports none.

#include "profiler/capture/input_list.hpp"

namespace opscope::capture::torch {

/// c10::IValue.
struct Argument {
  const void* payload;
  uint32_t tag;
};

/// False if this PyTorch's tensors are not laid out as expected. Only once ops run.
bool can_read_tensors();
void read_inputs(std::string_view op, std::span<const Argument> arguments, InputList& list);

}  // namespace opscope::capture::torch
