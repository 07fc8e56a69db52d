#include "profiler/analysis/comparison/causes.hpp"

#include <fmt/core.h>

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

const char* movement(double before_ms, double after_ms, double row_ms) {
  if (std::abs(after_ms - before_ms) <= kLeastShareOfRow * row_ms) return nullptr;
  if (before_ms == 0 || after_ms == 0) return before_ms == 0 ? "new" : "gone";
  return after_ms > kBeyondNoise * before_ms   ? "grew"
         : before_ms > kBeyondNoise * after_ms ? "shrank"
                                               : nullptr;
}

std::string reorder_cause(const SideOfRow& before, const SideOfRow& after) {
  if (!before.reorder_ms || !after.reorder_ms) return {};
  const double row_ms = std::max(mean(before.run_ms), mean(after.run_ms));
  std::vector<std::string> parts;
  for (const Role role : {Role::Activation, Role::Weights, Role::Gradient}) {
    if (!before.knows_roles || !after.knows_roles) break;
    const auto i = static_cast<size_t>(role);
    if (const char* moved =
            movement(before.reorder_ms_by_role[i], after.reorder_ms_by_role[i], row_ms)) {
      parts.push_back(
          fmt::format("{} reorders {}", role == Role::Weights ? "weight" : to_string(role), moved));
    }
  }
  const char* moved = movement(*before.reorder_ms, *after.reorder_ms, row_ms);
  return parts.empty() && moved != nullptr ? std::string("reorders ") + moved : join(parts, ", ");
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

std::string cause_of(const AlignedRow& row, const AlignedRow& everything) {
  const auto& [before, after] = row.sides;
  const bool on_both = before.is_present && after.is_present;
  std::vector<std::string> causes;
  if (on_both && before.compute_calls && after.compute_calls &&
      (*before.compute_calls == 0) != (*after.compute_calls == 0)) {
    causes.emplace_back(*after.compute_calls == 0 ? "moved off oneDNN" : "moved onto oneDNN");
  }
  for (const auto& [traits, name] : {std::pair(&SideOfRow::impls, "implementation"),
                                     {&SideOfRow::layouts, "layout"},
                                     {&SideOfRow::types, "data type"}}) {
    if (!(before.*traits).empty() && !(after.*traits).empty() && before.*traits != after.*traits)
      causes.emplace_back(name);
  }
  const bool calls_differ = counts_differ(before.calls, after.calls);
  if ((!before.kinds.empty() && !after.kinds.empty() &&
       std::tie(before.fusions, before.has_folded_bias) !=
           std::tie(after.fusions, after.has_folded_bias)) ||
      (calls_differ && was_fused(row, everything))) {
    causes.emplace_back("fusion");
  } else if (calls_differ && on_both) {
    causes.emplace_back("call count");
  }
  // A row that comes or goes takes its own reorders along, unless they are all that it is.
  if (on_both || (before.kinds.empty() && after.kinds.empty()))
    causes.push_back(reorder_cause(before, after));
  if (on_both && counts_differ(before.misses, after.misses)) causes.emplace_back("cache misses");
  std::erase(causes, "");
  return join(causes, ", ");
}

std::vector<Result::Remark> describe_overheads(const AlignedRow& everything) {
  const auto& [before, after] = everything.sides;
  const auto change = [](double from, double to) {
    return fmt::format("{} to {}", format_duration(from), format_duration(to));
  };
  std::vector<Result::Remark> remarks;
  if (before.reorder_ms && after.reorder_ms && *before.reorder_ms + *after.reorder_ms > 0) {
    std::string text = change(*before.reorder_ms, *after.reorder_ms);
    for (const Role role : {Role::Weights, Role::Activation, Role::Gradient}) {
      const double from = before.reorder_ms_by_role[static_cast<size_t>(role)];
      const double to = after.reorder_ms_by_role[static_cast<size_t>(role)];
      if (from + to > 0 && before.knows_roles && after.knows_roles)
        text += fmt::format("; {} {}", to_string(role), change(from, to));
    }
    remarks.emplace_back("Reorders", text);
  }
  if (before.create_ms && after.create_ms && *before.create_ms + *after.create_ms > 0) {
    remarks.emplace_back("Creation", change(*before.create_ms, *after.create_ms));
  }
  return remarks;
}

}  // namespace opscope::comparison
