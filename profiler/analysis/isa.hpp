#pragma once

// What an instruction set has, told from oneDNN's words for it.

#include "traces/text.hpp"

namespace opscope {

/// AVX10 implies both 16-bit types, and oneDNN does not name them there.
inline bool isa_has_bf16(std::string_view isa) {
  return contains(isa, "bfloat16") || contains(isa, "10.");
}
inline bool isa_has_f16(std::string_view isa) {
  return contains(isa, " float16") || contains(isa, "10.");
}

}  // namespace opscope
