#pragma once

#include <QWidget>

#include "profiler/analysis/layouts/layout_flow.hpp"

namespace opscope::gui {

/// One step as a chain that wraps like text: ops coloured by the layout that they produce, and the
/// conversions between them.
class FlowView : public QWidget {
  Q_OBJECT

 public:
  FlowView();
  void show_flow(const LayoutFlow& flow);

  bool hasHeightForWidth() const override { return true; }
  int heightForWidth(int width) const override;

 private:
  struct Link {
    QString title, detail, tip;
    QColor fill;
    bool is_reorder = false, is_waste = false;
    int width = 0;
  };
  std::vector<QRect> boxes(int width) const;
  void paintEvent(QPaintEvent* event) override;
  bool event(QEvent* event) override;

  std::vector<Link> links_;
};

}  // namespace opscope::gui
