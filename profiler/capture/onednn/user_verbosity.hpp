#pragma once

// The recorder turns oneDNN's log on for itself. This remembers which lines the user asked for, so
// that exactly those are still printed.

#include <cstdint>
#include <string_view>

namespace opscope::capture {

/// The program called dnnl_set_verbose, or its framework's wrapper for it.
void set_user_level(int level);
/// Releases before 3.2 understand only a number.
void note_library_version(int major, int minor);

/// `kind` is the primitive's kind or the component, for `filter=`.
bool user_wants(std::string_view operation, std::string_view kind);
bool user_wants_executions();
bool user_wants_creations();

enum class LogLines : uint8_t { Creations, AllButUkernels, All };
/// The value for a oneDNN that takes flags: ours, followed by the user's where they add something.
const char* log_setting(LogLines lines);

}  // namespace opscope::capture
