#pragma once

#include "gui/pages/page.hpp"

class QLineEdit;
class QSpinBox;

namespace opscope::gui {

class TimelineView;

class TimelinePage : public Page {
  Q_OBJECT

 public:
  TimelinePage();
  TimelineView* timeline() const { return timeline_; }
  /// Marks them, and goes to one.
  void show_events(const ToEvents& link);

 private:
  std::string fill() override;
  QString caption() const override { return view().document->run_name(); }
  QWidget* step_controls();
  void search(const QString& text);
  void mark(const ToEvents& marks);

  TimelineView* timeline_;
  QSpinBox* step_;
  QWidget* step_controls_;
  QLineEdit* search_;
  QLabel* matches_;
  Job* search_job_;
  const Document* searched_ = nullptr;
};

}  // namespace opscope::gui
