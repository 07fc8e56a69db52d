#include "gui/pages/layouts_page.hpp"

#include <QScrollArea>
#include <QSplitter>

#include "gui/text.hpp"
#include "gui/widgets/flow_view.hpp"
#include "gui/widgets/heat_map.hpp"
#include "gui/widgets/table_card.hpp"
#include "profiler/analysis/layouts/layout_report.hpp"

namespace opscope::gui {

LayoutsPage::LayoutsPage()
    : summary_(plain_label()),
      heat_map_(new HeatMap),
      flow_(new FlowView),
      flow_card_(new ChartCard("One step", flow_, scrolling(flow_))),
      table_(new TableCard("Conversions")) {
  auto* charts = split_between(
      Qt::Horizontal,
      {{new ChartCard("Time from one layout to another (ms)", heat_map_), 2}, {flow_card_, 3}});
  set_parts({{summary_, 0}, {split_between(Qt::Vertical, {{charts, 1}, {table_, 1}}), 1}});
}

void LayoutsPage::search(const QString& text) { table_->search(text); }

std::string LayoutsPage::fill() {
  const auto& [result, problem] = view().layouts;
  if (!problem.empty()) return problem;
  if (result.table.rows.empty()) return "no reorder ran in " + view().selection.describe();
  summary_->setText(remarks_text(result.summary, {"Reorders", "Avoidable", "Evidence"}));
  heat_map_->show_pairs(time_by_layout_pair(result));
  flow_->show_flow(view().flow.result.table);
  flow_card_->set_title(remarks_text(view().flow.result.summary, {"Flow"}).section(';', 0, 0));
  table_->show_levels({{result.table}}, {{"avoidable_ms_per_step", "Avoidable/step"}});
  return {};
}

}  // namespace opscope::gui
