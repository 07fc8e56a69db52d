#pragma once

// Before and after. docs/comparing.md gives the method.

#include "profiler/analysis/common/group_keys.hpp"
#include "profiler/analysis/comparison/ratio_test.hpp"
#include "profiler/analysis/comparison/row_cause.hpp"
#include "profiler/analysis/comparison/step_mismatch.hpp"

namespace opscope {

constexpr size_t kFewestTestedRuns = 3;

struct CompareOptions {
  std::vector<GroupKey> keys;  ///< empty for op where both sides have ops, else primitive
  size_t top = 0;              ///< 0 for every row
  std::string filter;
  comparison::Stopping stopping = comparison::Stopping::Fixed;
  size_t depth = 0;  ///< of the blocks that layers are summed in; 0 for single layers
};

enum class Verdict : uint8_t { Untested, Same, Faster, Slower, New, Removed };

/// Means over the runs, and whether they differ by more than chance.
struct Judgement {
  double before_ms = 0, after_ms = 0;
  std::optional<comparison::RatioTest> test;
  Verdict verdict = Verdict::Untested;

  std::optional<double> speedup() const {
    return before_ms > 0 && after_ms > 0 ? std::optional(before_ms / after_ms) : std::nullopt;
  }
};

/// From one time a run. `tests` is the number of such judgements that are made together.
Judgement judge(const std::vector<double>& before, const std::vector<double>& after, bool paired,
                size_t tests, comparison::Stopping stopping = comparison::Stopping::Fixed);

/// Other ops do the work that a row's op did.
struct Replacement {
  std::vector<std::string> names;
  bool is_partial = false;  ///< the old op still runs too
  bool is_packed = false;   ///< the weights were reordered for each call, and no longer are
  OpClass op_class = OpClass::Unknown;
};

/// What is not known of the last two counts as compute.
struct ChangeSplit {
  std::optional<double> compute_ms, conversions_ms, creation_ms;
};

struct ComparedRow {
  std::vector<std::string> names;  ///< one for each key, or just one for a sum of rows
  std::optional<double> before_calls, after_calls;
  Judgement judgement;
  std::vector<RowCause> causes;
  ChangeSplit split;
  std::optional<Replacement> replacement;
};

struct Comparison {
  struct Side {
    Facts facts;  ///< of all its runs
    size_t runs = 0;
    std::vector<std::string> warnings;
    std::optional<double> reorder_ms, create_ms;
    std::map<Role, double> reorder_ms_by_role;  ///< empty if the source cannot tell
    std::optional<comparison::InputSize> input;
    double steps_at_once = 1;  ///< in one process, on average while any runs
  };

  Side before, after;
  std::vector<GroupKey> keys;
  bool is_per_step = false;  ///< else times are totals
  bool is_tested = false;
  std::vector<ComparedRow> rows;  ///< the largest change first
  Judgement total;                ///< of the rows that pass the filter
  std::optional<Judgement> wall;  ///< of the median step
  std::vector<std::string> warnings;
  std::optional<Judgement> run_wall;  ///< from first event to last, where times are totals
  std::optional<comparison::StepMismatch> step_mismatch;  ///< if that is why times are totals
  bool is_whole_step = false;        ///< the rows add up to the mean step, and so the total is that
  std::optional<Judgement> request;  ///< the mean, where every run has requests
  Judgement work;                    ///< as the total, without the time outside ops
};

/// The runs of one side.
using Runs = std::vector<const Profile*>;

Comparison compare(const Runs& before, const Runs& after, const CompareOptions& options = {});

namespace comparison {
struct Alignment;
}
/// For several tables of one alignment, which stands in for the options' keys.
Comparison compare(const Runs& before, const Runs& after, comparison::Alignment aligned,
                   const CompareOptions& options);

}  // namespace opscope
