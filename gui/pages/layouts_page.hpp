#pragma once

#include "gui/pages/page.hpp"

namespace opscope::gui {

class HeatMap;
class LayoutPanel;
class LinkList;
class TableCard;

class LayoutsPage : public Page {
  Q_OBJECT

 public:
  LayoutsPage();
  void search(const QString& text);
  void show_those_of(const std::string& op);

 private:
  std::string fill() override;
  void show_links();

  QLabel* summary_;
  HeatMap* heat_map_;
  LayoutPanel* picture_;
  QLabel* cause_;
  TableCard* table_;
  LinkList* links_;
  Job* links_job_;
};

}  // namespace opscope::gui
