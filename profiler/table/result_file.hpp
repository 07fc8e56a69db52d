#pragma once

#include "profiler/table/result.hpp"

namespace opscope {

/// Reads back the JSON of a measured result, such as that of `verify`.
Result read_result_file(const std::string& file, std::string_view json);

}  // namespace opscope
