#include "gui/pages/layouts_page.hpp"

#include <QScrollArea>
#include <QSplitter>

#include "gui/text.hpp"
#include "gui/widgets/flow_view.hpp"
#include "gui/widgets/heat_map.hpp"
#include "gui/widgets/table_card.hpp"
#include "profiler/present/layouts.hpp"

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
  if (result.rows.empty()) return "no reorder ran in " + view().selection.describe();
  summary_->setText(remarks_text(present::layouts_remarks(view().document->profile(), result)));
  heat_map_->show_pairs(time_by_layout_pair(result));
  flow_->show_flow(view().flow);
  flow_card_->set_title(to_qt("Flow: " + present::flow_title(view().flow, view().selection)));
  table_->show_levels({{present::conversions_table(result)}},
                      {{"avoidable_ms_per_step", "Avoidable/step"}});
  return {};
}

}  // namespace opscope::gui
