#include "gui/pages/cache_page.hpp"

#include <QSplitter>

#include "gui/text.hpp"
#include "gui/widgets/plot.hpp"
#include "gui/widgets/table_card.hpp"

namespace opscope::gui {
namespace {

std::vector<double> column_of(const Table& table, std::string_view key) {
  std::vector<double> values;
  for (size_t row = 0; row < table.rows.size(); ++row)
    values.push_back(cell_number(table, row, key));
  return values;
}

}  // namespace

CachePage::CachePage()
    : summary_(plain_label()),
      history_(new Plot),
      capacities_(new Plot),
      misses_(new TableCard("Misses")) {
  auto* charts = split_between(
      Qt::Horizontal,
      {{new ChartCard("Hits and misses over time", history_), 1},
       {new ChartCard("Misses predicted for the whole run, by capacity", capacities_), 1}});
  set_parts({{summary_, 0}, {split_between(Qt::Vertical, {{charts, 1}, {misses_, 1}}), 1}});
}

void CachePage::search(const QString& text) { misses_->search(text); }

std::string CachePage::fill() {
  const auto& [result, problem] = view().cache;
  if (!problem.empty()) return problem;
  if (result.total("create_calls") == Value(int64_t{0}))
    return "no primitive was created in " + view().selection.describe();
  summary_->setText(remarks_text(result.summary, {"Cache", "Misses", "Capacity"}));
  const Table& history = view().cache_history;
  history_->show_lines(
      column_of(history, "start_ms"),
      {{"hits", Ink::Compute, column_of(history, "hits")},
       {"misses", Ink::Creation, column_of(history, "misses")}},
      {view().document->profile().trace.has_clock ? "time (ms)" : "logged work (ms)",
       "creations so far"});
  const Table& predicted = result.sections.front().table;
  QStringList capacities;
  for (const double capacity : column_of(predicted, "capacity"))
    capacities << QString("capacity %1").arg(capacity, 0, 'f', 0);
  capacities_->show_bars(capacities, {{"misses", Ink::Creation, column_of(predicted, "misses")}},
                         "misses", false);
  misses_->show_levels({{result.table}});
  return {};
}

}  // namespace opscope::gui
