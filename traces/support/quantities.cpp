#include "traces/support/quantities.hpp"

#include <fmt/core.h>

#include <cmath>

namespace opscope {

std::string format_duration(double ms) {
  const double size = std::abs(ms);
  if (size >= 10'000) return fmt::format("{:.1f} s", ms / 1000);
  if (size >= 99.95 || size == 0) return fmt::format("{:.0f} ms", ms);
  if (size < 0.001) return fmt::format("{:.5f} ms", ms);
  return fmt::format("{:#.3g} ms", ms);
}

std::string format_percent(double ratio) {
  if (ratio > 0 && ratio < 0.0005) return "<0.1%";
  return fmt::format("{:.{}f}%", 100 * ratio, std::abs(ratio) >= 0.9995 || ratio == 0 ? 0 : 1);
}

std::string format_bytes(double bytes) {
  if (bytes < 1e3) return fmt::format("{:.0f} B", bytes);
  if (bytes < 1e6) return fmt::format("{:.1f} kB", bytes / 1e3);
  if (bytes < 1e9) return fmt::format("{:.1f} MB", bytes / 1e6);
  return fmt::format("{:.1f} GB", bytes / 1e9);
}

}  // namespace opscope
