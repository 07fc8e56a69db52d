#pragma once

#include "gui/pages/page.hpp"

namespace opscope::gui {

/// What a command measured: training curves, layer errors, plans and scenarios.
class ResultsPage : public Page {
  Q_OBJECT

 public:
  ResultsPage();
  void show_result(const Result& result);
  /// Draws it again, in the colours of the day.
  void redraw();

 private:
  std::string fill() override;

  QLabel* facts_;
  QScrollArea* body_;
  std::optional<Result> result_;
};

}  // namespace opscope::gui
