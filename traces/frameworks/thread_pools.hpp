#pragma once

// Whose threads a library starts, and where they wait for work.

#include <string_view>

#include "traces/model/activity.hpp"
#include "traces/model/framework.hpp"

namespace opscope {

/// Each takes a file's name without its folder.
PoolKind pool_kind_of(std::string_view library);
/// The same for a thread that the library started as a std::thread.
PoolKind pool_kind_of_std_thread(std::string_view library);
/// It only hands out work, so a thread in it is waiting for some.
bool is_scheduler(std::string_view library);
/// Whether `is_waiting_function` can hold for any of its functions.
bool has_waiting_functions(std::string_view library);
bool is_waiting_function(std::string_view name);
/// Whether a native function is the one that runs Python's frames.
bool runs_python_frames(std::string_view name);

/// The framework whose calls are all that such a pool works on; Other if there is none.
Framework sole_user_of(PoolKind kind);
/// The threads that run an op's arithmetic beside its caller.
inline bool is_compute_pool(PoolKind kind) { return kind >= PoolKind::OpenMp; }

}  // namespace opscope
