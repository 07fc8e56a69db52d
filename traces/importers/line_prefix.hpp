#pragma once

// What launchers and loggers write in front of each line of a program's output.

#include <cstdint>
#include <optional>
#include <string_view>

namespace opscope {

/// The rank that mpirun, torchrun or srun names in this prefix.
std::optional<int64_t> rank_in_prefix(std::string_view prefix);

/// How long the line's own prefix is, if it is like `model` but for its numbers.
std::optional<size_t> prefix_like(std::string_view model, std::string_view line);

}  // namespace opscope
