#pragma once

#include "gui/pages/page.hpp"

namespace opscope::gui {

class BarChart;
class ChartCard;
class LayoutPanel;
class Plot;
class TableCard;

class ComparePage : public Page {
  Q_OBJECT

 public:
  ComparePage();

 signals:
  void swap_asked();

 private:
  struct Compared;

  std::string fill() override;
  QString headline() const override;
  QString caption() const override;
  void recompare();
  void draw_comparison();
  void show_row(const std::vector<std::string>& names);

  QLabel *headline_, *facts_, *details_;
  QComboBox* grouping_;
  QSpinBox* depth_;
  BarChart *pairs_, *waterfall_;
  LayoutPanel* layouts_;
  Plot* distributions_;
  ChartCard* distributions_card_;
  TableCard* table_;
  Job *comparing_job_, *details_job_;
  std::shared_ptr<const Compared> comparison_;
};

}  // namespace opscope::gui
