#pragma once

// A step's time in other layouts, types and thread counts, from a replay of its primitives.
// docs/advice.md gives the method.

#include "profiler/analysis/advice/advise.hpp"
#include "profiler/analysis/prediction/replay_plan.hpp"

namespace opscope {

struct Prediction {
  Scenario scenario;
  double step_ms = 0;
  double coverage = 0;  ///< the share of the recorded step that the replay speaks for
};

struct WhatIf {
  double recorded_ms = 0;  ///< of the step, or of a trace that has none
  double onednn_ms = 0;    ///< the part of it in primitives
  size_t executions = 0;
  bool weights_follow_layout = false;
  Facts replayed_on;
  std::vector<Prediction> predictions;  ///< the first is as recorded
  std::vector<std::string> warnings;

  /// Of those that keep the recorded types and thread count.
  const Prediction& fastest_layout() const;
  /// The recorded time, if there is no such scenario.
  double step_ms(Scenario::Kind kind) const;
};

/// Whether it keeps the recorded types and thread count.
bool changes_only_layouts(const Scenario& scenario);

/// Scales each recorded time by what a scenario did to it in the replay.
WhatIf predict(const ReplayPlan& plan, const ReplayTimes& times);

MeasuredGains measured_gains(const WhatIf& whatif);

}  // namespace opscope
