#pragma once

#include <QWidget>

#include "profiler/table/result.hpp"

namespace opscope::gui {

/// Time from one layout (a row) to another (a column).
class HeatMap : public QWidget {
  Q_OBJECT

 public:
  /// `pairs` has from_name, to_name and total_ms, the costliest first.
  void show_pairs(const Table& pairs);

 private:
  void paintEvent(QPaintEvent* event) override;

  QStringList from_, to_;
  std::map<std::pair<qsizetype, qsizetype>, double> cells_;
  size_t left_out_ = 0;
};

}  // namespace opscope::gui
