#include "gui/pages/page.hpp"

#include <QComboBox>
#include <QScrollArea>
#include <QSplitter>
#include <QVBoxLayout>

#include "gui/text.hpp"
#include "gui/widgets/cards.hpp"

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
  for (ChartCard* chart : findChildren<ChartCard*>()) chart->set_caption(caption());
}

QString Page::caption() const {
  return view_->document->run_name() + ": " + to_qt(view_->selection.describe());
}

void Page::take_focus() {
  (main_part_ != nullptr && main_part_->isVisible() ? main_part_ : this)->setFocus();
}

void Page::explain(const std::string& problem) {
  setCurrentIndex(problem.empty() ? 1 : 0);
  explanation_->setText("Nothing to show here: " + to_qt(problem) + ".");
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

QComboBox* grouping_box() {
  auto* box = new QComboBox;
  box->setAccessibleName("Group by");
  box->addItem("Default grouping");
  for (const GroupKeyInfo& key : group_keys()) {
    // Every page calls a layout by its familiar name, and none by its tag.
    if (key.key == GroupKey::Layout) continue;
    box->addItem(key.key == GroupKey::LayoutName ? "By layout" : "By " + to_qt(key.name),
                 static_cast<int>(key.key));
  }
  box->setMaxVisibleItems(box->count());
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
