#pragma once

#include <set>
#include <span>

#include "layouts/names.hpp"
#include "profiler/analysis/common/profile.hpp"

namespace opscope {

enum class GroupKey : uint8_t {
  Op,
  Layer,
  Primitive,
  Impl,
  Shape,
  Layout,
  Dtype,
  Direction,
  Thread,
  Process,
  Step,
  Inputs,
  Source,
  Rank,
  Host,
  Phase,
  LayoutName,
  Framework,
  Function
};

struct GroupKeyInfo {
  GroupKey key;
  std::string_view name;
  /// Only primitives have it, so rows sum executions and not ops.
  bool of_primitive;
};

std::span<const GroupKeyInfo> group_keys();
const GroupKeyInfo& info(GroupKey key);
std::string group_key_names();
inline GroupKey default_group_key(const Profile& profile) {
  return profile.nesting.has_ops() || profile.trace.is_summary() ? GroupKey::Op
                                                                 : GroupKey::Primitive;
}
inline bool has_layers(const Trace& trace) {
  return !std::ranges::all_of(trace.labels, &std::string::empty, &Label::layer);
}
/// "op,impl"; throws on an unknown or repeated name.
std::vector<GroupKey> parse_group_keys(std::string_view list);

/// Values of a key that were worked out elsewhere.
struct EventNames {
  std::vector<std::string> names;
  std::vector<uint32_t> of_event;
};

/// Gives each event its value of one key, as a small number with a name.
class Grouper {
 public:
  Grouper(const Profile& profile, GroupKey key, const EventNames* given = nullptr);
  /// Events with the same name have the same number.
  uint32_t group(uint32_t event);
  const std::string& name(uint32_t group) const { return names_[group]; }

 private:
  /// A cheap number that decides the name: a descriptor, label, thread or step; 0 for none.
  uint32_t source(uint32_t event) const;
  std::string source_name(uint32_t source) const;
  std::string op_name(const Label& op) const;

  const Profile* profile_;
  GroupKey key_;
  const EventNames* given_;
  std::vector<Naming> namings_;         ///< only for LayoutName
  std::set<std::string> shared_names_;  ///< of ops that several frameworks have
  std::vector<uint32_t> group_of_source_;
  std::unordered_map<std::string, uint32_t> group_of_name_;
  std::vector<std::string> names_;
};

constexpr std::string_view kOutsideOps = "(outside any op)", kNoLayer = "(no layer)";

}  // namespace opscope
