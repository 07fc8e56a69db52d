#include "gui/record_dialog.hpp"

#include <unistd.h>

#include <QCheckBox>
#include <QComboBox>
#include <QCoreApplication>
#include <QDateTime>
#include <QDialogButtonBox>
#include <QDir>
#include <QFormLayout>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QProcess>
#include <QPushButton>
#include <QTabWidget>
#include <csignal>

namespace opscope::gui {

RecordDialog::RecordDialog(QWidget* parent)
    : QDialog(parent),
      tabs_(new QTabWidget),
      command_(new QLineEdit),
      folder_(new QLineEdit(QDir::currentPath())),
      layers_(new QCheckBox("Record PyTorch's module &paths")),
      model_(new QComboBox),
      preset_(new QComboBox),
      log_(new QPlainTextEdit),
      process_(new QProcess(this)) {
  setWindowTitle("Record");
  resize(680, 440);
  const auto add_tab = [this](const QString& name) {
    auto* tab = new QWidget;
    tabs_->addTab(tab, name);
    return new QFormLayout(tab);
  };
  command_->setObjectName("command");
  command_->setPlaceholderText("python infer.py");
  QFormLayout* program = add_tab("A p&rogram");
  program->addRow("Co&mmand:", command_);
  program->addRow("", layers_);
  model_->setEditable(true);
  model_->addItems({"resnet50", "mobilenet_v1", "mobilenet_v2", "generator", "mnist"});
  preset_->addItems({"eager", "tuned"});
  QFormLayout* model = add_tab("A mo&del");
  model->addRow("Model or O&NNX file:", model_);
  model->addRow("Pr&eset:", preset_);
  folder_->setObjectName("folder");
  log_->setReadOnly(true);
  log_->setMaximumBlockCount(5000);
  log_->setPlaceholderText(
      "The program's output appears here. The trace is saved in the folder above.");
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
  start_ = buttons->addButton("&Start", QDialogButtonBox::AcceptRole);
  start_->setObjectName("start");
  auto* layout = new QFormLayout(this);
  tabs_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
  layout->addRow(tabs_);
  layout->addRow("Run in &folder:", folder_);
  layout->addRow(log_);
  layout->addRow(buttons);
  command_->setFocus();

  process_->setProcessChannelMode(QProcess::MergedChannels);
  process_->setStandardInputFile(QProcess::nullDevice());
  // A group of its own, so that stopping it reaches all that a shell command starts.
  process_->setChildProcessModifier([] { setpgid(0, 0); });
  connect(buttons, &QDialogButtonBox::accepted, this, &RecordDialog::start);
  connect(buttons, &QDialogButtonBox::rejected, this, &RecordDialog::reject);
  connect(process_, &QProcess::readyRead, this, [this] {
    log_->moveCursor(QTextCursor::End);
    log_->insertPlainText(QString::fromLocal8Bit(process_->readAll()));
  });
  connect(process_, &QProcess::finished, this, [this](int code, QProcess::ExitStatus status) {
    finish(code == 0 && status == QProcess::NormalExit);
  });
  connect(process_, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
    if (error != QProcess::FailedToStart) return;
    log_->appendPlainText(QString("Cannot start %1 in %2: %3")
                              .arg(process_->program(), folder_->text(), process_->errorString()));
    finish(false);
  });
}

void RecordDialog::start() {
  if (process_->state() != QProcess::NotRunning) return reject();
  const bool is_model = tabs_->currentIndex() == 1;
  if (!is_model && command_->text().trimmed().isEmpty())
    return log_->setPlainText("Type the command to record.");
  const QString name = is_model ? QFileInfo(model_->currentText()).completeBaseName() : "recording";
  trace_ =
      QDir(folder_->text())
          .absoluteFilePath(name + QDateTime::currentDateTime().toString("-yyyyMMdd-HHmmss-zzz") +
                            ".opscope");
  QStringList words{is_model ? "run" : "record", "-o", trace_};
  if (!is_model && layers_->isChecked()) words << "--layers";
  words << (is_model ? QStringList{"--preset", preset_->currentText(), "--", model_->currentText()}
                     : QStringList{"--", "/bin/sh", "-c", command_->text()});
  log_->clear();
  was_asked_to_stop_ = false;
  start_->setText("&Stop");
  process_->setWorkingDirectory(folder_->text());
  process_->start(QCoreApplication::applicationDirPath() + "/opscope", words);
}

void RecordDialog::finish(bool succeeded) {
  start_->setText("&Start");
  if (QFile::exists(trace_)) emit recorded(trace_);
  // After a failure the output stays in view.
  if (succeeded) accept();
}

void RecordDialog::reject() {
  if (process_->processId() <= 0) return QDialog::reject();
  // A program can ignore the first request, and not the second.
  kill(-static_cast<pid_t>(process_->processId()),
       std::exchange(was_asked_to_stop_, true) ? SIGKILL : SIGTERM);
}

}  // namespace opscope::gui
