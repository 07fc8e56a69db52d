#pragma once

#include "traces/model/trace.hpp"

namespace opscope {

bool is_chrome_trace(std::string_view head);
/// PyTorch's export_chrome_trace, or ONNX Runtime's profile. A cut file opens up to the cut.
Trace read_chrome_trace(const std::string& file, std::string_view text);

}  // namespace opscope
