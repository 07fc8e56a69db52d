#pragma once

// A step's time in other layouts, from a replay of its primitives. docs/planning.md gives the
// method.

#include "layouts/replay_script.hpp"
#include "profiler/analysis/advice/advise.hpp"
#include "profiler/table/result.hpp"

namespace opscope {

class WhatIf {
 public:
  /// `here` has the runner's version of oneDNN, instruction set and threads.
  WhatIf(const Profile& profile, Facts here);

  const ReplayScript& script() const { return script_; }
  /// These take the runner's answer to the script.
  Result scenarios(const Table& answer) const;
  MeasuredGains gains(const Table& answer) const;

 private:
  struct Prediction {
    double ms = 0, coverage = 0;
  };
  void add_items();
  void add_scenarios();
  Prediction predict(const Table& answer, size_t scenario) const;
  std::vector<std::string> warnings(const Table& answer) const;

  const Profile* profile_;
  Facts here_;
  ReplayScript script_;
  std::vector<double> recorded_ms_;  ///< per item
  double whole_ms_ = 0;              ///< of the step, or of a trace that has none
  double overhead_ms_ = 0;           ///< of one reorder: making it, calling it and logging it
  bool is_training_ = false;
};

}  // namespace opscope
