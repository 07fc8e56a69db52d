#pragma once

#include <array>
#include <string_view>

namespace opscope::capture {

using SourceText = std::array<char, 512>;

/// "model.py:88": the innermost line of the user's own Python code on this thread, as opposed to
/// that of an installed package. Empty if there is none. It takes the interpreter's lock for a
/// moment.
std::string_view calling_python_line(SourceText& text);

}  // namespace opscope::capture
