#pragma once

#include <QWidget>

#include "profiler/analysis/layouts/layout_report.hpp"

namespace opscope::gui {

/// Time from one layout (a row) to another (a column).
class HeatMap : public QWidget {
  Q_OBJECT

 public:
  /// The costliest pair comes first.
  void show_pairs(const std::vector<LayoutPairTime>& pairs);

 private:
  void paintEvent(QPaintEvent* event) override;

  QStringList from_, to_;
  std::map<std::pair<qsizetype, qsizetype>, double> cells_;
  size_t left_out_ = 0;
};

}  // namespace opscope::gui
