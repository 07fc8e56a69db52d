#pragma once

#include "gui/pages/page.hpp"

namespace opscope::gui {

class Plot;
class TableCard;

class OpsPage : public Page {
  Q_OBJECT

 public:
  OpsPage();
  void show_grouping(GroupKey key, const QString& search);

 private:
  std::string fill() override;
  void regroup();
  void show_row(const std::vector<std::string>& names);

  TableCard* table_;
  QComboBox* grouping_;
  QLabel* words_;
  Plot* distribution_;
  Job *grouping_job_, *details_job_;
  std::vector<GroupKey> keys_;  ///< of the finest level
};

}  // namespace opscope::gui
