#pragma once

// For the readers of PyTorch's events, which must tell its ops from its ranges.

#include <string_view>

namespace opscope {

/// What PyTorch calls a function is an operator only if it has a namespace, as in "aten::relu".
bool is_torch_operator(std::string_view name);
bool is_autograd_range(std::string_view name);
bool is_compiled_region(std::string_view name);
/// "ProfilerStep#3".
bool is_profiler_step(std::string_view name);
/// The one label that all of those get.
constexpr std::string_view kProfilerStep = "ProfilerStep";

}  // namespace opscope
