#pragma once

#include "gui/pages/page.hpp"
#include "profiler/analysis/report/resources.hpp"

namespace opscope::gui {

class Plot;
class TableCard;

/// The roofline, and memory and page faults over time.
class ResourcesPage : public Page {
  Q_OBJECT

 public:
  ResourcesPage();

 private:
  std::string fill() override;
  void draw_memory();
  void draw_roofline();

  Plot *roofline_plot_, *memory_, *faults_;
  TableCard* table_;
  Job* job_;
  Roofline roofline_;
};

}  // namespace opscope::gui
