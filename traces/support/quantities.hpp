#pragma once

#include <string>

namespace opscope {

/// An MB is 2^20 bytes.
template <typename Number>
double to_mb(Number bytes) {
  return static_cast<double>(bytes) / (1U << 20U);
}

/// For sentences: "12.3 ms", "0.045 ms", "2.31 s".
std::string format_duration(double ms);
std::string format_percent(double ratio);
std::string format_bytes(double bytes);

}  // namespace opscope
