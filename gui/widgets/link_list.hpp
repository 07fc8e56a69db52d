#pragma once

#include <QListWidget>

#include "gui/link.hpp"

namespace opscope::gui {

/// Links to follow by a click, or by Enter.
class LinkList : public QListWidget {
  Q_OBJECT

 public:
  LinkList();
  void show_links(NamedLinks links);

 signals:
  void followed(const opscope::gui::Link& link);

 private:
  void keyPressEvent(QKeyEvent* event) override;
  void follow(int row);

  NamedLinks links_;
};

}  // namespace opscope::gui
