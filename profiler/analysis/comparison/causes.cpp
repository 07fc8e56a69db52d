#include "profiler/analysis/comparison/causes.hpp"

#include <algorithm>
#include <cmath>

#include "profiler/analysis/comparison/ratio_test.hpp"
#include "traces/frameworks/frameworks.hpp"
#include "traces/support/text.hpp"

namespace opscope::comparison {
namespace {

/// Times move by this much from one run to the next with no cause at all.
constexpr double kBeyondNoise = 1.5;
constexpr double kLeastShareOfRow = 0.02;

bool counts_differ(const std::optional<double>& a, const std::optional<double>& b) {
  return a && b && std::abs(*a - *b) > 0.01 * std::max(*a, *b);
}

using Kind = RowCause::Kind;
using Movement = RowCause::Movement;

std::optional<Movement> movement(double before_ms, double after_ms, double row_ms) {
  if (std::abs(after_ms - before_ms) <= kLeastShareOfRow * row_ms) return std::nullopt;
  if (before_ms == 0 || after_ms == 0) return before_ms == 0 ? Movement::New : Movement::Gone;
  if (after_ms > kBeyondNoise * before_ms) return Movement::Grew;
  return before_ms > kBeyondNoise * after_ms ? std::optional(Movement::Shrank) : std::nullopt;
}

void add_reorder_causes(const SideOfRow& before, const SideOfRow& after,
                        std::vector<RowCause>& causes) {
  if (!before.reorder_ms || !after.reorder_ms) return;
  const double row_ms = std::max(mean(before.run_ms), mean(after.run_ms));
  const size_t others = causes.size();
  for (const Role role : {Role::Activation, Role::Weights, Role::Gradient}) {
    if (!before.knows_roles || !after.knows_roles) break;
    const auto i = static_cast<size_t>(role);
    if (const auto moved =
            movement(before.reorder_ms_by_role[i], after.reorder_ms_by_role[i], row_ms))
      causes.push_back({Kind::Reorders, *moved, role});
  }
  const auto moved = movement(*before.reorder_ms, *after.reorder_ms, row_ms);
  if (causes.size() == others && moved) causes.push_back({Kind::Reorders, *moved});
}

/// The side with fewer calls of a fusible op has kernels with post-ops that the other lacks.
bool was_fused(const AlignedRow& row, const AlignedRow& everything) {
  const size_t more = row.sides[0].calls > row.sides[1].calls ? 0 : 1;
  const SideOfRow &unfused = everything.sides[more], &fused = everything.sides[1 - more];
  const bool fuses_more = !std::ranges::includes(unfused.fusions, fused.fusions) ||
                          (fused.has_folded_bias && !unfused.has_folded_bias);
  const std::set<std::string>& kinds = row.sides[more].kinds;
  return fuses_more &&
         suggests_fusible_op(join(row.names, " ") + join({kinds.begin(), kinds.end()}, " "));
}

}  // namespace

std::vector<RowCause> causes_of(const AlignedRow& row, const AlignedRow& everything) {
  const auto& [before, after] = row.sides;
  const bool on_both = before.is_present && after.is_present;
  std::vector<RowCause> causes;
  if (on_both && before.compute_calls && after.compute_calls &&
      (*before.compute_calls == 0) != (*after.compute_calls == 0)) {
    causes.push_back({*after.compute_calls == 0 ? Kind::MovedOffOnednn : Kind::MovedOntoOnednn});
  }
  for (const auto& [traits, kind] : {std::pair(&SideOfRow::impls, Kind::Implementation),
                                     {&SideOfRow::layouts, Kind::Layout},
                                     {&SideOfRow::types, Kind::DataType}}) {
    if (!(before.*traits).empty() && !(after.*traits).empty() && before.*traits != after.*traits)
      causes.push_back({kind});
  }
  const bool calls_differ = counts_differ(before.calls, after.calls);
  if ((!before.kinds.empty() && !after.kinds.empty() &&
       std::tie(before.fusions, before.has_folded_bias) !=
           std::tie(after.fusions, after.has_folded_bias)) ||
      (calls_differ && was_fused(row, everything))) {
    causes.push_back({Kind::Fusion});
  } else if (calls_differ && on_both) {
    causes.push_back({Kind::CallCount});
  }
  // A row that comes or goes takes its own reorders along, unless they are all that it is.
  if (on_both || (before.kinds.empty() && after.kinds.empty()))
    add_reorder_causes(before, after, causes);
  if (on_both && counts_differ(before.misses, after.misses)) causes.push_back({Kind::CacheMisses});
  return causes;
}

}  // namespace opscope::comparison
