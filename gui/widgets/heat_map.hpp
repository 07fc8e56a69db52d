#pragma once

#include <QWidget>

#include "profiler/analysis/layouts/layout_report.hpp"

namespace opscope::gui {

/// Time from one layout (a row) to another (a column).
class HeatMap : public QWidget {
  Q_OBJECT

 public:
  HeatMap();
  /// The costliest pair comes first.
  void show_pairs(const std::vector<LayoutPairTime>& pairs);

 signals:
  void pair_chosen(const opscope::LayoutPairTime& pair);

 private:
  using Cell = std::pair<qsizetype, qsizetype>;
  QRectF box_of(Cell cell) const;
  void choose(Cell cell);
  void paintEvent(QPaintEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

  QStringList from_, to_;
  Cell current_;
  std::map<Cell, LayoutPairTime> cells_;
  size_t left_out_ = 0;
};

}  // namespace opscope::gui
