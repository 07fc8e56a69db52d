#include "gui/widgets/link_list.hpp"

#include <QKeyEvent>

namespace opscope::gui {

LinkList::LinkList() {
  setAccessibleName("Go to");
  setFrameShape(QFrame::NoFrame);
  setTextElideMode(Qt::ElideMiddle);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setSpacing(1);
  viewport()->setCursor(Qt::PointingHandCursor);
  connect(this, &QListWidget::clicked, this,
          [this](const QModelIndex& index) { follow(index.row()); });
}

void LinkList::show_links(NamedLinks links) {
  links_ = std::move(links);
  clear();
  for (const auto& [text, link] : links_) {
    addItem(text);
    item(count() - 1)->setForeground(palette().link());
  }
}

void LinkList::keyPressEvent(QKeyEvent* event) {
  if (event->key() != Qt::Key_Return && event->key() != Qt::Key_Enter)
    return QListWidget::keyPressEvent(event);
  if (count() > 0) follow(std::max(currentRow(), 0));
}

/// By a copy, since following it can replace the list.
void LinkList::follow(int row) { emit followed(Link(links_[static_cast<size_t>(row)].second)); }

}  // namespace opscope::gui
