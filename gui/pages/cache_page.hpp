#pragma once

#include "gui/pages/page.hpp"

namespace opscope::gui {

class BarChart;
class Plot;
class TableCard;

class CachePage : public Page {
  Q_OBJECT

 public:
  CachePage();
  void search(const QString& text);

 private:
  std::string fill() override;

  QLabel* summary_;
  Plot* history_;
  BarChart* capacities_;
  TableCard* misses_;
};

}  // namespace opscope::gui
