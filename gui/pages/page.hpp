#pragma once

#include <QStackedWidget>

#include "gui/link.hpp"

class QComboBox;
class QLabel;
class QScrollArea;
class QSpinBox;
class QSplitter;

namespace opscope::gui {

/// A page shows its content, or says why the source cannot fill it.
class Page : public QStackedWidget {
  Q_OBJECT

 public:
  Page();
  void show_view(std::shared_ptr<const View> view);
  void take_focus();

 signals:
  void link_followed(const opscope::gui::Link& link);

 protected:
  /// For its saved charts: the main result, and whose figures they are.
  virtual QString headline() const;
  virtual QString caption() const;
  void caption_charts();
  /// What takes the focus when the page is opened.
  void set_main_part(QWidget* part) { main_part_ = part; }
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
  QWidget* main_part_ = nullptr;
  std::shared_ptr<const View> view_;
};

/// Parts with their shares of the room.
QSplitter* split_between(Qt::Orientation orientation,
                         std::initializer_list<std::pair<QWidget*, int>> parts);
QScrollArea* scrolling(QWidget* content);
/// "default", and each group key.
QComboBox* grouping_box(bool with_functions);
/// How deep the blocks of layers are; 0 for single layers. It shows while `grouping` is by layer.
QSpinBox* depth_box(QComboBox* grouping);
std::vector<GroupKey> chosen_grouping(const QComboBox& box);
void choose_grouping(QComboBox& box, GroupKey key);
/// A line of faint text, on how to use a page.
QLabel* hint_label(const QString& text);

}  // namespace opscope::gui
