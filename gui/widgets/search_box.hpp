#pragma once

#include <QKeyEvent>
#include <QLineEdit>

namespace opscope::gui {

/// Enter and Down go on to what was searched. Esc clears it first.
class SearchBox : public QLineEdit {
 public:
  SearchBox(const QString& name, QWidget* searched) : searched_(searched) {
    setPlaceholderText("Search (Ctrl+F)");
    setAccessibleName("Search " + name);
    setClearButtonEnabled(true);
    setMaximumWidth(180);
  }

 private:
  void keyPressEvent(QKeyEvent* event) override {
    const int key = event->key();
    QLineEdit::keyPressEvent(event);
    if (key == Qt::Key_Escape) clear();
    if (key != Qt::Key_Escape && key != Qt::Key_Return && key != Qt::Key_Enter &&
        key != Qt::Key_Down)
      return;
    event->accept();
    searched_->setFocus();
  }

  QWidget* searched_;
};

}  // namespace opscope::gui
