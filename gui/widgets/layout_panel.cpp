#include "gui/widgets/layout_panel.hpp"

#include <QScrollArea>
#include <QVBoxLayout>
#include <set>

#include "gui/pages/page.hpp"
#include "gui/text.hpp"
#include "gui/widgets/cards.hpp"
#include "gui/widgets/fix_block.hpp"

namespace opscope::gui {

LayoutPanel::LayoutPanel()
    : view_(new LayoutView), around_view_(scrolling(view_)), details_(scrolling(new QWidget)) {
  setChildrenCollapsible(false);
  setHandleWidth(6);
  details_->setObjectName("layer");
  addWidget(new ChartCard("Layouts through one step", view_, around_view_));
  addWidget(new Card("The chosen layer", details_));
  setSizes({7000, 3000});
  connect(view_, &LayoutView::chosen, this, &LayoutPanel::describe);
}

void LayoutPanel::show_picture(std::shared_ptr<const present::LayoutPicture> picture) {
  view_->show_picture(std::move(picture));
  QLabel* hint = hint_label(
      "Click a layer for its layout, its conversions and their fixes.\n\nThe arrow keys go from "
      "layer to layer, and N to the next conversion.");
  hint->setAlignment(Qt::AlignTop);
  details_->setWidget(hint);
}

void LayoutPanel::describe(LayoutView::Place place) {
  const present::LayoutPicture& picture = view_->picture();
  const auto& cell = picture.columns[place.column].cells[place.side].value();
  const QRect box = view_->box_of(place);
  around_view_->ensureVisible(box.center().x(), box.center().y(), 0, box.height());
  auto* list = new QWidget;
  auto* layout = new QVBoxLayout(list);
  layout->setContentsMargins(0, 0, 6, 0);
  layout->addWidget(plain_label(to_qt(cell.name) + (picture.sides.size() == 1 ? ""
                                                    : place.side == 0         ? ", before"
                                                                              : ", after"),
                                true));
  layout->addWidget(plain_label(to_qt(cell.description)));
  std::set<size_t> reasons;
  for (const auto& mark : cell.marks) {
    layout->addWidget(plain_label(to_qt(mark.what), true));
    layout->addWidget(plain_label(to_qt(picture.reasons[mark.reason].text)));
    reasons.insert(mark.reason);
  }
  for (const size_t reason : reasons) {
    if (const auto& fix = picture.reasons[reason].fix) layout->addWidget(new FixBlock(*fix));
  }
  layout->addStretch(1);
  details_->setWidget(list);
}

}  // namespace opscope::gui
