#pragma once

#include <array>
#include <set>

#include "layouts/dataflow.hpp"
#include "profiler/analysis/comparison/compare.hpp"

namespace opscope::comparison {

/// One row on one side. All amounts are means over the runs, per step where there are steps.
struct SideOfRow {
  std::vector<double> run_ms;
  bool is_present = false;
  std::optional<double> calls = 0.0, compute_calls = 0.0, reorder_ms = 0.0, misses = 0.0,
                        create_ms = 0.0;
  /// The parts of its time that are no compute.
  std::optional<double> conversion_ms = 0.0, creation_ms = 0.0;
  /// Under which it ran, where the rows are by op.
  std::set<std::string> op_names;
  /// By Role.
  std::array<double, 4> reorder_ms_by_role{};
  bool knows_roles = true;
  /// Of its primitives, reorders aside.
  std::set<std::string> kinds, impls, layouts, types;
  std::set<PostOp::Kind> fusions;
  bool has_folded_bias = false;

  void add(const SideOfRow& other);
};

struct AlignedRow {
  std::vector<std::string> names;  ///< one per key
  std::array<SideOfRow, 2> sides;
  /// Each side's single calls, in all its runs. Sums of rows have none.
  std::array<std::vector<double>, 2> call_ms;
  bool is_work = true;  ///< else it is what the rows of work leave of a step
};

struct Alignment {
  std::vector<GroupKey> keys;
  bool is_per_step = false;
  std::vector<AlignedRow> rows;
  std::optional<StepMismatch> step_mismatch;
  bool adds_up_to_step = false;
};

Alignment align(const std::array<Runs, 2>& sides, std::vector<GroupKey> keys, size_t depth = 0);
AlignedRow summed(std::span<const AlignedRow> rows, const std::array<Runs, 2>& sides,
                  const std::string& name);

}  // namespace opscope::comparison
