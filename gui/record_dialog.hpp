#pragma once

#include <QDialog>
#include <QElapsedTimer>
#include <array>
#include <map>

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QPlainTextEdit;
class QProcess;
class QProgressBar;
class QPushButton;
class QSettings;
class QSpinBox;
class QTabWidget;

namespace opscope::gui {

struct Document;

/// Runs `opscope record`, `run` or `tune`, and shows what it prints.
class RecordDialog : public QDialog {
  Q_OBJECT

 public:
  enum class Purpose : uint8_t { Record, Compare, Tune };

  /// Without `settings` the command is remembered only as long as the dialog lives.
  RecordDialog(QWidget* parent, QSettings* settings);

  /// Shows it, with Enter set to do this.
  void offer(Purpose purpose, bool has_open_trace);
  void start(Purpose purpose);
  bool can_repeat(const Document& document) const;
  /// Fills in what made that trace. It starts at once only what the user has started here before:
  /// a file from elsewhere can hold any command.
  void repeat(const Document& document);
  /// Stops a run first; what it had recorded is kept.
  void reject() override;

 signals:
  /// The path of a trace, or of a tuning's folder.
  void finished_run(const QString& path, opscope::gui::RecordDialog::Purpose purpose);
  void failed(const QString& message);

 private:
  struct Form {
    int tab = 0;
    QString command, model, preset, folder;
    bool layers = false, shapes = false;
  };
  Form form() const;
  void fill_in(const Form& form);
  bool has_command() const;
  void build();
  QStringList command_words() const;
  void remember() const;
  void show_progress();
  void finish(int status);
  void fail(const QString& reason);
  void enable_buttons();

  QSettings* settings_;
  QTabWidget* tabs_;
  QLineEdit *command_, *folder_;
  QCheckBox *layers_, *shapes_;
  QComboBox *model_, *preset_;
  QSpinBox* budget_;
  QPlainTextEdit* log_;
  QLabel* status_;
  QProgressBar* progress_;
  std::array<QPushButton*, 3> starts_{};  ///< by Purpose
  QPushButton *open_partial_ = nullptr, *close_ = nullptr;
  QProcess* process_;
  QElapsedTimer running_;
  Purpose purpose_ = Purpose::Record;
  QString output_;  ///< the trace, or the file of remedies
  std::map<QString, Form> forms_by_output_;
  QString activity_;  ///< the last line that a tuning printed
  bool has_open_trace_ = false, was_asked_to_stop_ = false;
  bool lacks_secret_ = false;  ///< the command is a remembered one, with a mask in it
};

}  // namespace opscope::gui
