#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace opscope::gui {

/// The part of a trace in view, and its place on the screen.
struct TimeScale {
  static constexpr double kShortestNs = 100;

  double total_ns = 1, first_ns = 0, length_ns = 1;
  double left = 0, width = 1;

  double x_of(int64_t ns) const {
    return left + (static_cast<double>(ns) - first_ns) / length_ns * width;
  }
  int64_t ns_at(double x) const { return std::llround(first_ns + (x - left) / width * length_ns); }

  void show(double from_ns, double for_ns) {
    length_ns = std::min(std::max(for_ns, kShortestNs), total_ns);
    first_ns = std::clamp(from_ns, 0.0, total_ns - length_ns);
  }
  /// What is at `x` stays there.
  void zoom(double factor, double x) {
    const double share = (x - left) / width;
    const double length = std::max(length_ns / factor, kShortestNs);
    show(first_ns + share * (length_ns - length), length);
  }
  void pan(double pixels) { show(first_ns + pixels / width * length_ns, length_ns); }

  /// 1, 2 or 5 times a power of ten, at least this far apart.
  double tick_ns(double pixels) const {
    const double least = std::max(pixels / width * length_ns, 1.0);
    const double power = std::pow(10, std::floor(std::log10(least)));
    return power * (power >= least ? 1 : 2 * power >= least ? 2 : 5 * power >= least ? 5 : 10);
  }
};

}  // namespace opscope::gui
