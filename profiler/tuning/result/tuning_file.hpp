#pragma once

#include "profiler/tuning/result/tuning.hpp"

namespace opscope::tuning {

std::string encode_tuning(const Tuning& tuning);
/// Also takes the first release's file, which was the JSON of the printed table.
Tuning decode_tuning(std::string_view json);
Tuning read_tuning(const std::string& path);
bool is_tuning_file(std::string_view head);

}  // namespace opscope::tuning
