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
  void finding_chosen(const QString& id, const QString& evidence);

 private:
  std::string fill() override;
  void fill_split();
  void fill_findings();
  QWidget* finding_card(const Table& findings, size_t row, const QString& headline);

  QLabel *headline_, *facts_, *environment_;
  Plot* split_;
  ChartCard* split_card_;
  TableCard* ops_;
  QScrollArea* findings_;
};

}  // namespace opscope::gui
