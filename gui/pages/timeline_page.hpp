#pragma once

#include "gui/pages/page.hpp"

namespace opscope::gui {

class TimelineView;

class TimelinePage : public Page {
  Q_OBJECT

 public:
  TimelinePage();
  TimelineView* timeline() const { return timeline_; }

 private:
  std::string fill() override;

  TimelineView* timeline_;
};

}  // namespace opscope::gui
