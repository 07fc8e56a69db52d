#include "gui/pages/cache_page.hpp"

#include <QSplitter>

#include "gui/text.hpp"
#include "gui/widgets/bar_chart.hpp"
#include "gui/widgets/plot.hpp"
#include "gui/widgets/table_card.hpp"
#include "profiler/present/cache.hpp"
#include "traces/support/text.hpp"

namespace opscope::gui {

CachePage::CachePage()
    : summary_(plain_label()),
      history_(new Plot),
      capacities_(new BarChart),
      misses_(new TableCard("Misses")) {
  auto* charts = split_between(
      Qt::Horizontal,
      {{new ChartCard("Hits and misses over time", history_), 1},
       {new ChartCard("Misses predicted for the whole run, by capacity", capacities_), 1}});
  set_parts({{summary_, 0}, {split_between(Qt::Vertical, {{charts, 1}, {misses_, 1}}), 1}});
  set_main_part(misses_);
}

void CachePage::search(const QString& text) { misses_->search(text); }

std::string CachePage::fill() {
  const auto& [result, problem] = view().cache;
  if (!problem.empty()) return problem;
  if (result.costs.create_calls == 0)
    return "no primitive was created in " + view().selection.describe();
  const Profile& profile = view().document->profile();
  summary_->setText(remarks_text(present::cache_remarks(profile, result)));
  const CacheHistory& history = view().cache_history;
  history_->show_lines(
      history.start_ms,
      {{"hits", Ink::Compute, history.hits}, {"misses", Ink::Creation, history.misses}},
      {profile.trace.has_clock ? "time (ms)" : "logged work (ms)", "creations so far"});
  std::vector<BarChart::Row> capacities;
  for (const auto& [capacity, prediction] : result.at_capacities) {
    capacities.push_back(
        {QString("capacity %1").arg(capacity),
         {{Ink::Creation, static_cast<double>(prediction.misses),
           to_qt(counted(static_cast<uint64_t>(prediction.misses), "miss", "misses"))}}});
  }
  capacities_->show_rows(capacities);
  misses_->show_levels({{present::misses_table(profile, result.misses.value())}});
  return {};
}

}  // namespace opscope::gui
