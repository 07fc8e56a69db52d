#pragma once

#include "gui/pages/page.hpp"

namespace opscope::gui {

class LinkList;
class Plot;
class TableCard;

class OpsPage : public Page {
  Q_OBJECT

 public:
  OpsPage();
  void show_grouping(GroupKey key, const QString& search);
  void show_row_named(GroupKey key, const std::string& name);

 private:
  std::string fill() override;
  size_t depth() const;
  void regroup();
  void show_row(const std::vector<std::string>& names);

  TableCard* table_;
  QComboBox* grouping_;
  QSpinBox* depth_;
  QLabel* words_;
  LinkList* links_;
  Plot* distribution_;
  Job *grouping_job_, *details_job_;
  std::vector<GroupKey> keys_;  ///< of the finest level
  std::string wanted_row_;      ///< to select whenever the rows are made again
};

}  // namespace opscope::gui
