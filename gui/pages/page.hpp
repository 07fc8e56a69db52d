#pragma once

#include <QStackedWidget>

#include "gui/document.hpp"

class QComboBox;
class QLabel;
class QScrollArea;
class QSplitter;

namespace opscope::gui {

/// A page shows its content, or says why the source cannot fill it.
class Page : public QStackedWidget {
  Q_OBJECT

 public:
  Page();
  void show_view(std::shared_ptr<const View> view);

 protected:
  /// Draws view(), or returns why it cannot.
  virtual std::string fill() = 0;
  void set_parts(std::initializer_list<std::pair<QWidget*, int>> from_top_with_stretch);
  /// Shows the content if there is no problem.
  void explain(const std::string& problem);
  const View& view() const { return *view_; }
  /// For work that must keep the view alive.
  std::shared_ptr<const View> shared_view() const { return view_; }

 private:
  QLabel* explanation_;
  std::shared_ptr<const View> view_;
};

/// Parts with their shares of the room.
QSplitter* split_between(Qt::Orientation orientation,
                         std::initializer_list<std::pair<QWidget*, int>> parts);
QScrollArea* scrolling(QWidget* content);
/// "default", and each group key.
QComboBox* grouping_box();
std::vector<GroupKey> chosen_grouping(const QComboBox& box);

}  // namespace opscope::gui
