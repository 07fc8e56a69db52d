#pragma once

#include <QDialog>

class QCheckBox;
class QComboBox;
class QLineEdit;
class QPlainTextEdit;
class QProcess;
class QPushButton;
class QTabWidget;

namespace opscope::gui {

/// Runs `opscope record` or `opscope run`, and shows what it prints.
class RecordDialog : public QDialog {
  Q_OBJECT

 public:
  explicit RecordDialog(QWidget* parent);
  /// Stops a run first; what it had recorded is kept.
  void reject() override;

 signals:
  void recorded(const QString& path);

 private:
  void start();
  void finish(bool succeeded);

  QTabWidget* tabs_;
  QLineEdit *command_, *folder_;
  QCheckBox* layers_;
  QComboBox *model_, *preset_;
  QPlainTextEdit* log_;
  QPushButton* start_;
  QProcess* process_;
  QString trace_;
  bool was_asked_to_stop_ = false;
};

}  // namespace opscope::gui
