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
  void show_finding(size_t index);

 private:
  std::string fill() override;
  QString caption() const override;
  const Report& whole_report() const;
  void fill_split();
  void fill_findings();
  QWidget* finding_card(const Finding& finding);

  QLabel *headline_, *facts_, *environment_;
  Plot* split_;
  ChartCard* split_card_;
  TableCard* ops_;
  QScrollArea* findings_;
  std::vector<QWidget*> finding_cards_;
};

}  // namespace opscope::gui
