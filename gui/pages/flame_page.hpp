#pragma once

#include "gui/pages/page.hpp"

namespace opscope::gui {

class ChartCard;
class SearchBox;
class FlameView;

class FlamePage : public Page {
  Q_OBJECT

 public:
  FlamePage();

 private:
  std::string fill() override;
  QString caption() const override;
  void rebuild();
  void open_rows();

  FlameView* flame_;
  ChartCard* card_;
  QComboBox* mode_;
  QLabel *details_, *matches_;
  SearchBox* search_;
  Job* job_;
};

}  // namespace opscope::gui
