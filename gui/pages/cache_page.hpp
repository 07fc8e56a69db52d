#pragma once

#include "gui/pages/page.hpp"

namespace opscope::gui {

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
  Plot *history_, *capacities_;
  TableCard* misses_;
};

}  // namespace opscope::gui
