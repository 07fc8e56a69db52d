#pragma once

#include "gui/pages/page.hpp"

namespace opscope::gui {

class ChartCard;
class Plot;
class TableCard;

class SummaryPage : public Page {
  Q_OBJECT

 public:
  SummaryPage();

 signals:
  void finding_chosen(const opscope::FindingRows& rows);

 private:
  std::string fill() override;
  void fill_split();
  void fill_findings();
  QWidget* finding_card(const Finding& finding);

  QLabel *headline_, *facts_, *environment_;
  Plot* split_;
  ChartCard* split_card_;
  TableCard* ops_;
  QScrollArea* findings_;
};

}  // namespace opscope::gui
