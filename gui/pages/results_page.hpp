#pragma once

#include "gui/pages/page.hpp"

namespace opscope::gui {

/// What a command measured: training curves, layer errors, plans and scenarios.
class ResultsPage : public Page {
  Q_OBJECT

 public:
  ResultsPage();
  /// Nothing empties the page.
  void show_result(const std::optional<Result>& result, const QString& source);
  /// Draws it again, in the colours of the day.
  void redraw();

 private:
  std::string fill() override;
  QString headline() const override;
  QString caption() const override { return source_; }

  QLabel* facts_;
  QScrollArea* body_;
  std::optional<Result> result_;
  QString source_;
};

}  // namespace opscope::gui
