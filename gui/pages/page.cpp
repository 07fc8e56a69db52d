#include "gui/pages/page.hpp"

#include <QComboBox>
#include <QScrollArea>
#include <QSplitter>
#include <QVBoxLayout>

#include <QSpinBox>
#include "gui/text.hpp"
#include "gui/widgets/cards.hpp"
#include "profiler/present/report.hpp"

namespace opscope::gui {

Page::Page() : explanation_(plain_label()) {
  explanation_->setObjectName("explanation");
  explanation_->setAlignment(Qt::AlignCenter);
  explanation_->setMargin(120);
  addWidget(explanation_);
  explain("no trace is open");
}

void Page::set_parts(std::initializer_list<std::pair<QWidget*, int>> from_top_with_stretch) {
  auto* content = new QWidget;
  auto* layout = new QVBoxLayout(content);
  layout->setContentsMargins(8, 8, 8, 4);
  for (const auto& [part, stretch] : from_top_with_stretch) layout->addWidget(part, stretch);
  addWidget(content);
}

void Page::show_view(std::shared_ptr<const View> view) {
  view_ = std::move(view);
  explain(fill());
  caption_charts();
}

void Page::caption_charts() {
  for (ChartCard* chart : findChildren<ChartCard*>()) chart->set_caption(headline(), caption());
}

QString Page::headline() const {
  const auto& [report, problem] = view_->report;
  return problem.empty()
             ? to_qt(present::headline(view_->document->profile(),
                                       view_->without_facet ? *view_->without_facet : report))
             : "";
}

QString Page::caption() const {
  return view_->document->run_name() + ": " + to_qt(view_->selection.describe());
}

void Page::take_focus() {
  (main_part_ != nullptr && main_part_->isVisible() ? main_part_ : this)->setFocus();
}

void Page::explain(const std::string& problem) {
  setCurrentIndex(problem.empty() ? 1 : 0);
  explanation_->setText("Nothing to show here: " + prose(problem) + ".");
}

QSplitter* split_between(Qt::Orientation orientation,
                         std::initializer_list<std::pair<QWidget*, int>> parts) {
  auto* splitter = new QSplitter(orientation);
  splitter->setChildrenCollapsible(false);
  splitter->setHandleWidth(6);
  QList<int> sizes;
  for (const auto& [part, share] : parts) {
    splitter->addWidget(part);
    sizes << 1000 * share;
  }
  splitter->setSizes(sizes);
  return splitter;
}

QScrollArea* scrolling(QWidget* content) {
  auto* area = new QScrollArea;
  area->setWidgetResizable(true);
  area->setFrameShape(QFrame::NoFrame);
  area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  area->setBackgroundRole(QPalette::Base);
  area->setWidget(content);
  return area;
}

QComboBox* grouping_box(bool with_functions) {
  auto* box = new QComboBox;
  box->setAccessibleName("Group by");
  box->addItem("Default grouping");
  for (const GroupKeyInfo& key : group_keys()) {
    // Every page calls a layout by its familiar name, and none by its tag.
    if (key.key == GroupKey::Layout || (key.key == GroupKey::Function && !with_functions)) continue;
    box->addItem(key.key == GroupKey::LayoutName ? "By layout" : "By " + to_qt(key.name),
                 static_cast<int>(key.key));
  }
  box->setMaxVisibleItems(box->count());
  return box;
}

QSpinBox* depth_box(QComboBox* grouping) {
  auto* box = new QSpinBox;
  box->setAccessibleName("Depth of blocks");
  box->setSpecialValueText("Single layers");
  box->setPrefix("Blocks at depth ");
  box->setToolTip(
      "At depth 1, layer4.0.conv1 counts towards layer4, and at depth 2 towards layer4.0");
  box->hide();
  QObject::connect(grouping, &QComboBox::currentIndexChanged, box, [=] {
    box->setVisible(chosen_grouping(*grouping) == std::vector{GroupKey::Layer});
  });
  return box;
}

std::vector<GroupKey> chosen_grouping(const QComboBox& box) {
  if (box.currentIndex() <= 0) return {};
  return {static_cast<GroupKey>(box.currentData().toInt())};
}

void choose_grouping(QComboBox& box, GroupKey key) {
  box.setCurrentIndex(box.findData(static_cast<int>(key)));
}

QLabel* hint_label(const QString& text) {
  QLabel* label = plain_label(text);
  label->setForegroundRole(QPalette::PlaceholderText);
  return label;
}

}  // namespace opscope::gui
