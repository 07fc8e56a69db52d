#pragma once

#include <cstdint>
#include <string_view>

namespace opscope {

/// Why a tensor was converted. docs/advice.md gives the rules.
enum class Cause : uint8_t {
  Unknown,
  ModelIo,
  OneTimePacking,
  Repacked,
  Mispacked,
  RoundTrip,
  LayoutBreak,
  TypeConversion,
  Copy,
  Transpose
};
std::string_view to_string(Cause cause);

}  // namespace opscope
