#pragma once

#include "gui/pages/page.hpp"

namespace opscope::gui {

class ChartCard;
class FlowView;
class HeatMap;
class TableCard;

class LayoutsPage : public Page {
  Q_OBJECT

 public:
  LayoutsPage();
  void search(const QString& text);

 private:
  std::string fill() override;

  QLabel* summary_;
  HeatMap* heat_map_;
  FlowView* flow_;
  ChartCard* flow_card_;
  TableCard* table_;
};

}  // namespace opscope::gui
