#pragma once

#include "profiler/analysis/advice/finding.hpp"

namespace opscope {

/// What a replay says that fixes gain, per steady step or in a trace that has none. Below 0 is a
/// loss.
struct MeasuredGains {
  std::optional<double> packing_ms, layouts_ms;
  std::vector<std::string> warnings;
};

struct Advice {
  std::vector<Finding> findings;  ///< ranked by the time that they would save
  std::vector<Finding> dropped;   ///< those whose fix lost time in a replay
  std::vector<std::string> warnings;
  /// Only the first few steps were looked at.
  bool is_from_opening = false;
};

Advice advise(const Profile& profile, const MeasuredGains& measured = {});

/// For the end of a report. On a long trace the rules would take longer than the whole report, so
/// they see only its opening.
Advice quick_advice(const Profile& profile);

}  // namespace opscope
