#pragma once

// What the commands that compare runs share.

#include "profiler/analysis/comparison/compare.hpp"
#include "profiler/cli/console.hpp"

namespace opscope::cli {

Options comparison_options();
/// One side's runs, which `owner` keeps.
Runs load_runs(const std::vector<std::string>& paths, const StepOptions& steps,
               std::deque<Profile>& owner);

/// Reads its options first, so that a mistake in them costs no long run.
class Comparer {
 public:
  explicit Comparer(const Arguments& arguments);

  bool has_gate() const { return most_slowdown_.has_value(); }
  /// For runs that go on until the gate is settled.
  void test_sequentially() { options_.stopping = comparison::Stopping::Sequential; }
  bool is_sequential() const { return options_.stopping == comparison::Stopping::Sequential; }
  const StepOptions& step_options() const { return steps_; }
  bool is_gate_settled(const Runs& before, const Runs& after) const;
  /// Prints the comparison, and returns the exit status.
  int compare_files(const std::vector<std::string>& before,
                    const std::vector<std::string>& after) const;

 private:
  int gate(const Comparison& comparison) const;

  ResultPrinter printer_;
  CompareOptions options_;
  StepOptions steps_;
  std::optional<double> most_slowdown_;
};

}  // namespace opscope::cli
