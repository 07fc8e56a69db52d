#pragma once

#include "traces/frameworks/op_work.hpp"

namespace opscope {

/// The least time that the recording's machine could take: that of the arithmetic at its peak, or
/// that of the memory traffic if it is longer. Only f32's peak is known.
inline std::optional<double> roofline_ms(const OpWork& work, const Facts& facts) {
  const double gflop_per_s = facts.peak_gflop_per_s.only().value_or(0);
  const double gb_per_s = facts.peak_gb_per_s.only().value_or(0);
  if (gflop_per_s <= 0 || gb_per_s <= 0 || !work.bytes ||
      (work.flops && work.type != DataType::F32))
    return std::nullopt;
  return std::max(work.flops.value_or(0) / gflop_per_s, *work.bytes / gb_per_s) / 1e6;
}

}  // namespace opscope
