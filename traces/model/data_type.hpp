#pragma once

#include <cstdint>

namespace opscope {

/// The numbers are part of the trace format. The recorder includes this file.
enum class DataType : uint8_t {
  Unknown,
  F64,
  S64,
  F32,
  Tf32,
  S32,
  F16,
  Bf16,
  S16,
  S8,
  U8,
  Boolean,
  Float8,
  S4,
  U4,
  Float4
};

}  // namespace opscope
