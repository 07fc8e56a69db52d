#include "profiler/analysis/advice/table_findings.hpp"

#include <fmt/core.h>

#include "profiler/analysis/advice/analysis.hpp"
#include "traces/support/text.hpp"

namespace opscope {

std::vector<Finding> table_findings(const Trace& table) {
  constexpr double kLeastShare = 0.005;
  advice::Ranking culprits;
  double all_ms = 0, forced_ms = 0, breaking_ms = 0;
  for (const Totals& row : table.totals) {
    all_ms += row.total_ms;
    forced_ms += row.forced_reorder_ms;
    if (row.forced_reorder_ms <= 0) continue;
    culprits.add(row.name, row.forced_reorder_ms);
    breaking_ms += std::max(row.total_ms - row.forced_reorder_ms, 0.0);
  }
  if (forced_ms <= kLeastShare * all_ms) return {};
  return {
      {.id = "op-breaks-layout",
       .saving_ms = forced_ms,
       .range = {{0, forced_ms + breaking_ms}},
       .basis = Finding::Basis::Gross,
       .where = culprits.top(),
       .evidence = fmt::format("{} of the table's time goes to reorders for ops that do not take "
                               "their neighbours' layout.",
                               format_percent(forced_ms / all_ms)),
       .changes = {{Change::Kind::ReplaceLayoutBreaker}}}};
}

}  // namespace opscope
