#include "gui/pages/layouts_page.hpp"

#include <QSplitter>

#include <QTabWidget>
#include "gui/text.hpp"
#include "gui/widgets/heat_map.hpp"
#include "gui/widgets/layout_panel.hpp"
#include "gui/widgets/link_list.hpp"
#include "gui/widgets/table_card.hpp"
#include "profiler/present/layouts.hpp"
#include "profiler/present/terms.hpp"

namespace opscope::gui {

LayoutsPage::LayoutsPage()
    : summary_(plain_label()),
      heat_map_(new HeatMap),
      picture_(new LayoutPanel),
      cause_(hint_label({})),
      table_(new TableCard("Conversions")),
      links_(new LinkList),
      links_job_(new Job(this)) {
  cause_->setObjectName("cause");
  table_->add_content(cause_, 0);
  auto* charts = new QTabWidget;
  charts->setDocumentMode(true);
  charts->addTab(picture_, "By layer");
  charts->addTab(new ChartCard("Time from one layout to another (ms)", heat_map_),
                 "By pair of layouts");
  auto* rows = split_between(Qt::Horizontal, {{table_, 6}, {new Card("From this row", links_), 1}});
  set_parts({{summary_, 0}, {split_between(Qt::Vertical, {{charts, 7}, {rows, 5}}), 1}});
  set_main_part(table_);
  connect(heat_map_, &HeatMap::pair_chosen, this, [this](const LayoutPairTime& pair) {
    RowFilter::Cells cells{
        {"from_name", pair.from_name}, {"to_name", pair.to_name}, {"by", "onednn"}};
    std::erase_if(cells, [](const auto& cell) { return cell.second.empty(); });
    table_->require(cells, to_qt(pair.from_name + " to " + pair.to_name));
  });
  connect(table_, &TableCard::row_chosen, this, &LayoutsPage::show_links);
  connect(table_, &TableCard::row_activated, links_, qOverload<>(&QWidget::setFocus));
  connect(links_, &LinkList::followed, this, &Page::link_followed);
}

void LayoutsPage::search(const QString& text) { table_->search(text); }

void LayoutsPage::show_those_of(const std::string& op) { table_->require({{"op", op}}, to_qt(op)); }

void LayoutsPage::show_links() {
  links_job_->cancel();
  links_->show_links({});
  const auto place = table_->current_row();
  cause_->clear();
  if (!place || *place >= view().layouts.result.rows.size()) return;
  const ConversionRow& chosen = view().layouts.result.rows[*place];
  if (chosen.maker != ConversionRow::Maker::Copy)
    cause_->setText(to_qt(to_string(chosen.cause)) + ": " + to_qt(present::explain(chosen.cause)));
  links_job_->start([this, view = shared_view(), place](JobState&) {
    const Document& document = *view->document;
    const ConversionRow& row = view->layouts.result.rows[*place];
    NamedLinks links = links_from(
        document, to_qt(row.from_name + " to " + row.to_name + ", " + row.shape),
        conversion_events(document.profile(), *document.conversions, row, view->selection));
    return [this, links = std::move(links)] { links_->show_links(links); };
  });
}

std::string LayoutsPage::fill() {
  links_job_->cancel();
  const auto& [result, problem] = view().layouts;
  if (!problem.empty()) return problem;
  if (view().picture->columns.empty() && result.rows.empty())
    return "nothing ran in " + view().selection.describe();
  summary_->setText(remarks_text(present::layouts_remarks(view().document->profile(), result)));
  heat_map_->show_pairs(time_by_layout_pair(result));
  picture_->show_picture(view().picture);
  table_->show_levels({{present::conversions_table(result)}},
                      {{"bytes", ""}, {"padding", ""}, {"gb_per_s", ""}});
  table_->select_first();
  return {};
}

}  // namespace opscope::gui
