#pragma once

#include <QSplitter>

#include "gui/widgets/layout_view.hpp"

class QScrollArea;

namespace opscope::gui {

/// The picture of layouts, and beside it what there is to say of the chosen layer.
class LayoutPanel : public QSplitter {
 public:
  LayoutPanel();
  void show_picture(std::shared_ptr<const present::LayoutPicture> picture);

 private:
  void describe(LayoutView::Place place);

  LayoutView* view_;
  QScrollArea *around_view_, *details_;
};

}  // namespace opscope::gui
