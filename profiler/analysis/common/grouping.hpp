#pragma once

#include "profiler/analysis/common/costs.hpp"
#include "profiler/analysis/common/group_keys.hpp"
#include "traces/frameworks/op_work.hpp"

namespace opscope {

struct Group {
  std::vector<std::string> names;  ///< one per key
  RowCosts costs;
  std::map<uint32_t, double> ms_by_descriptor;  ///< of its executions, if asked for
  std::vector<uint32_t> calls;                  ///< if asked for

  std::string label() const;
};

struct GroupingExtras {
  bool lists_descriptors = false;
  /// In place of the trace's own layers.
  const EventNames* layers = nullptr;
  bool lists_calls = false;
  const OpTicks* ticks = nullptr;
};

/// For each outermost op. A convolution or product that only wraps others has the sum of theirs.
std::unordered_map<uint32_t, OpWork> work_per_op(const Profile& profile);

/// Rows sum executions instead where a key needs a primitive or the trace has no ops.
bool sums_ops(const Profile& profile, const std::vector<GroupKey>& keys);
/// Whether rows get their FLOPs and bytes.
bool has_speeds(const Profile& profile, const std::vector<GroupKey>& keys);
/// Groups come in order of first appearance.
std::vector<Group> group_events(const Profile& profile, const std::vector<GroupKey>& keys,
                                const Selection& selection, const GroupingExtras& extras = {});

/// A node of the call tree. Node 0 is the root, and parents come before their children.
struct TreeNode {
  std::string name;
  EventKind kind = EventKind::Range;
  uint32_t parent = kNone;
  std::vector<uint32_t> children;
  RowCosts costs;  ///< with all that is below it
  double self_ms = 0;
};

/// Ranges, layers, ops and primitives as they nest. Marked steps are looked through.
std::vector<TreeNode> call_tree(const Profile& profile, const Selection& selection);

}  // namespace opscope
