#pragma once

#include <QPointer>
#include <QWidget>

namespace opscope::gui {

/// Outlines whatever has the focus in a window. The style's own mark is lost on a dark one.
class FocusRing : public QWidget {
 public:
  explicit FocusRing(QWidget* window);

 private:
  void follow(QWidget* focused);
  void fit();
  bool eventFilter(QObject* watched, QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;

  QPointer<QWidget> focused_;
};

}  // namespace opscope::gui
