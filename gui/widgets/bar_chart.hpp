#pragma once

#include <QWidget>

#include "gui/theme.hpp"

namespace opscope::gui {

/// Horizontal bars from 0, each with its value. Its size hint has room for every name in full.
class BarChart : public QWidget {
  Q_OBJECT

 public:
  struct Bar {
    Ink ink = Ink::Compute;
    double length = 0;
    QString value;
    double from = 0;
  };
  struct Row {
    QString name;
    std::vector<Bar> bars;
  };
  using Legend = std::vector<std::pair<QString, Ink>>;

  BarChart();
  void show_rows(std::vector<Row> rows, Legend legend = {});
  QSize sizeHint() const override;

 private:
  int widest_name() const;
  void paintEvent(QPaintEvent* event) override;

  std::vector<Row> rows_;
  Legend legend_;
};

}  // namespace opscope::gui
