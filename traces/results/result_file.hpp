#pragma once

#include "traces/results/result.hpp"

namespace opscope {

/// Whether this begins the JSON of a measured result, such as that of `verify`.
bool is_result_file(std::string_view head);
Result read_result_file(const std::string& file, std::string_view json);

}  // namespace opscope
