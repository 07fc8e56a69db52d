#pragma once

#include "traces/text.hpp"

namespace opscope {

/// What PyTorch calls a function is an operator only if it has a namespace, as in "aten::relu".
inline bool is_torch_operator(std::string_view name) {
  return contains(name, "::") && !contains(name, " ") && !name.starts_with("profiler::");
}
inline bool is_autograd_range(std::string_view name) {
  return name.starts_with("autograd::engine::");
}
inline bool is_compiled_region(std::string_view name) {
  return name.starts_with("Torch-Compiled Region") || name.starts_with("CompiledFunction") ||
         name.starts_with("## Call CompiledFxGraph");
}
inline bool is_profiler_step(std::string_view name) { return name.starts_with("ProfilerStep#"); }

}  // namespace opscope
