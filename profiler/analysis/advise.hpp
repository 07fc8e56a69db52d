#pragma once

#include "profiler/analysis/profile.hpp"

namespace opscope {

/// What a replay says that fixes gain, per steady step or in a trace that has none. Below 0 is a
/// loss.
struct MeasuredGains {
  std::optional<double> packing_ms, layouts_ms;
  std::vector<std::string> warnings;
};

/// Findings, ranked by the time that they would save.
Result advise(const Profile& profile, const MeasuredGains& measured = {});

/// Ends a report with the first finding, if there is one.
void add_top_finding(const Profile& profile, Result& report);

}  // namespace opscope
