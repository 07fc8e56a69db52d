#include "gui/record_dialog.hpp"

#include <unistd.h>

#include <QCheckBox>
#include <QComboBox>
#include <QCoreApplication>
#include <QDateTime>
#include <QDir>
#include <QFormLayout>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QProcess>
#include <QProgressBar>
#include <QPushButton>
#include <QSettings>
#include <QSpinBox>
#include <QTabWidget>
#include <QTimer>
#include <csignal>

#include <QTextBlock>
#include "gui/document.hpp"
#include "gui/text.hpp"
#include "gui/widgets/focus_ring.hpp"
#include "profiler/tuning/result/tuning_folder.hpp"
#include "traces/importers/load.hpp"
#include "traces/support/error.hpp"

namespace opscope::gui {
namespace {

QString own_program() { return QCoreApplication::applicationDirPath() + "/opscope"; }

QString masked(const QString& command) { return to_qt(without_secrets(command.toStdString())); }

bool holds_events(const QString& path) {
  // A trace without events is far smaller, and a larger one would be slow to read here.
  constexpr qint64 kSurelyFilled = 1 << 20;
  try {
    return QFileInfo(path).size() > kSurelyFilled ||
           load_trace(QFile::encodeName(path).toStdString()).events.size() > 0;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

RecordDialog::RecordDialog(QWidget* parent, QSettings* settings)
    : QDialog(parent),
      settings_(settings),
      tabs_(new QTabWidget),
      command_(new QLineEdit),
      folder_(new QLineEdit(QDir::currentPath())),
      layers_(new QCheckBox("Record PyTorch's module &paths")),
      shapes_(new QCheckBox("Record each op's &inputs and source line")),
      model_(new QComboBox),
      preset_(new QComboBox),
      budget_(new QSpinBox),
      log_(new QPlainTextEdit),
      status_(plain_label({}, true)),
      progress_(new QProgressBar),
      process_(new QProcess(this)) {
  build();
  new FocusRing(this);
  if (settings != nullptr) {
    const auto saved = [&](const QString& name) { return settings->value("record/" + name); };
    fill_in({saved("tab").toInt(), masked(saved("command").toString()), saved("model").toString(),
             saved("preset").toString(), saved("folder").toString(), saved("layers").toBool(),
             saved("shapes").toBool()});
  }
  connect(command_, &QLineEdit::textChanged, this, [this] { lacks_secret_ = false; });
  process_->setProcessChannelMode(QProcess::MergedChannels);
  process_->setStandardInputFile(QProcess::nullDevice());
  // A group of its own, so that stopping it reaches all that a shell command starts.
  process_->setChildProcessModifier([] { setpgid(0, 0); });
  connect(process_, &QProcess::readyRead, this, [this] {
    log_->moveCursor(QTextCursor::End);
    log_->insertPlainText(QString::fromLocal8Bit(process_->readAll()));
    const QTextBlock last = log_->document()->lastBlock();
    activity_ = (last.text().isEmpty() ? last.previous() : last).text().left(200);
  });
  connect(process_, &QProcess::finished, this, [this](int code, QProcess::ExitStatus status) {
    // For a crash, the code is the signal. A shell adds 128 to that.
    finish(status == QProcess::NormalExit ? code : 128 + code);
  });
  connect(process_, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
    if (error == QProcess::FailedToStart)
      fail(QString("Cannot start %1 in %2: %3.")
               .arg(process_->program(), folder_->text(), process_->errorString()));
  });
  connect(process_, &QProcess::stateChanged, this, &RecordDialog::enable_buttons);
  auto* timer = new QTimer(this);
  connect(timer, &QTimer::timeout, this, &RecordDialog::show_progress);
  timer->start(250);
  enable_buttons();
}

void RecordDialog::build() {
  setWindowTitle("Record or tune");
  resize(760, 520);
  const auto add_tab = [this](const QString& name) {
    auto* tab = new QWidget;
    tabs_->addTab(tab, name);
    return new QFormLayout(tab);
  };
  command_->setObjectName("command");
  command_->setPlaceholderText("python infer.py");
  QFormLayout* program = add_tab("A pro&gram");
  program->addRow("Co&mmand:", command_);
  program->addRow("", layers_);
  program->addRow("", shapes_);
  model_->setEditable(true);
  model_->addItems({"resnet50", "mobilenet_v1", "mobilenet_v2", "generator", "mnist"});
  preset_->addItems({"eager", "tuned"});
  QFormLayout* model = add_tab("A mo&del");
  model->addRow("Model or O&NNX file:", model_);
  model->addRow("Pr&eset:", preset_);
  folder_->setObjectName("folder");
  budget_->setRange(1, 24 * 3600);
  budget_->setValue(300);
  budget_->setSuffix(" s");
  log_->setReadOnly(true);
  log_->setTabChangesFocus(true);
  log_->setMaximumBlockCount(5000);
  log_->setFont(QFont("DejaVu Sans Mono"));
  log_->setPlaceholderText(
      "The program's output appears here. The trace is saved in the folder above.");
  status_->setObjectName("status");
  progress_->setTextVisible(false);
  auto* buttons = new QHBoxLayout;
  const auto add_button = [&](const QString& text, const char* name, const auto& action) {
    auto* button = new QPushButton(text);
    button->setObjectName(name);
    connect(button, &QPushButton::clicked, this, action);
    buttons->addWidget(button);
    return button;
  };
  open_partial_ = add_button("&Open what was recorded", "open_partial", [this] {
    accept();
    emit finished_run(output_, Purpose::Record);
  });
  buttons->addStretch(1);
  starts_ = {add_button("&Record", "start", [this] { start(Purpose::Record); }),
             add_button("Record and &compare", "compare", [this] { start(Purpose::Compare); }),
             add_button("&Tune", "tune", [this] { start(Purpose::Tune); })};
  starts_[1]->setToolTip("Compare the new run with the trace that is open");
  starts_[2]->setToolTip("Run it many times to try remedies, and compare it with those that help");
  close_ = add_button("Close", "close", [this] { reject(); });
  auto* layout = new QFormLayout(this);
  tabs_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
  layout->addRow(tabs_);
  layout->addRow("Run in &folder:", folder_);
  layout->addRow("Tune for &up to:", budget_);
  for (QWidget* part : std::initializer_list<QWidget*>{log_, progress_, status_})
    layout->addRow(part);
  layout->addRow(buttons);
  open_partial_->hide();
}

void RecordDialog::enable_buttons() {
  const bool is_idle = process_->state() == QProcess::NotRunning;
  for (QPushButton* button : starts_) button->setEnabled(is_idle);
  starts_[static_cast<size_t>(Purpose::Compare)]->setEnabled(is_idle && has_open_trace_);
  close_->setText(is_idle ? "Close" : "&Stop");
  progress_->setVisible(!is_idle);
}

void RecordDialog::offer(Purpose purpose, bool has_open_trace) {
  has_open_trace_ = has_open_trace;
  enable_buttons();
  open();
  (tabs_->currentIndex() == 0 ? static_cast<QWidget*>(command_) : model_)->setFocus();
  starts_[static_cast<size_t>(purpose)]->setDefault(true);
}

RecordDialog::Form RecordDialog::form() const {
  return {tabs_->currentIndex(),
          command_->text(),
          model_->currentText(),
          preset_->currentText(),
          QDir(folder_->text()).absolutePath(),
          layers_->isChecked(),
          shapes_->isChecked()};
}

void RecordDialog::fill_in(const Form& form) {
  tabs_->setCurrentIndex(form.tab);
  command_->setText(form.command);
  lacks_secret_ = form.command.contains(to_qt(std::string(kMask)));
  if (!form.model.isEmpty()) model_->setCurrentText(form.model);
  preset_->setCurrentText(form.preset);
  if (QFileInfo(form.folder).isDir()) folder_->setText(form.folder);
  layers_->setChecked(form.layers);
  shapes_->setChecked(form.shapes);
}

bool RecordDialog::can_repeat(const Document& document) const {
  if (document.tuning) return false;  // its traces' command lacks the remedies
  return forms_by_output_.contains(QFile::decodeName(document.files.after.front().c_str())) ||
         document.profile().trace.facts.command.all().size() == 1;
}

void RecordDialog::repeat(const Document& document) {
  const QString path = QFile::decodeName(document.files.after.front().c_str());
  if (process_->state() != QProcess::NotRunning) return;
  if (const auto own = forms_by_output_.find(path); own != forms_by_output_.end()) {
    fill_in(own->second);
    return start(Purpose::Compare);
  }
  const Trace& trace = document.profile().trace;
  fill_in(
      {.command = can_repeat(document) ? QString::fromStdString(trace.facts.command.text()) : "",
       .folder = QFileInfo(path).absolutePath(),
       .layers = trace.has(EventKind::Layer),
       .shapes = trace.has_op_inputs()});
  status_->setText(
      can_repeat(document)
          ? "This command made the open trace. Check it and its folder, and press Enter."
          : "The open file does not say what command made it. Type that command.");
}

bool RecordDialog::has_command() const {
  return !(tabs_->currentIndex() == 0 ? command_->text() : model_->currentText())
              .trimmed()
              .isEmpty();
}

QStringList RecordDialog::command_words() const {
  const bool is_model = tabs_->currentIndex() == 1;
  const QStringList program =
      is_model ? QStringList{"--preset", preset_->currentText(), "--", model_->currentText()}
               : QStringList{"--", "/bin/sh", "-c", command_->text()};
  if (purpose_ == Purpose::Tune) {
    return QStringList{"tune", "-o", output_, "--budget", QString::number(budget_->value())} +
           (is_model ? QStringList{"--", own_program(), "run"} : QStringList()) + program;
  }
  QStringList words{is_model ? "run" : "record", "-o", output_};
  if (!is_model && layers_->isChecked()) words << "--layers";
  if (!is_model && shapes_->isChecked()) words << "--shapes" << "--source";
  return words + program;
}

void RecordDialog::remember() const {
  if (settings_ == nullptr) return;
  settings_->setValue("record/tab", tabs_->currentIndex());
  settings_->setValue("record/command", masked(command_->text()));
  settings_->setValue("record/model", model_->currentText());
  settings_->setValue("record/preset", preset_->currentText());
  settings_->setValue("record/layers", layers_->isChecked());
  settings_->setValue("record/shapes", shapes_->isChecked());
  settings_->setValue("record/folder", QDir(folder_->text()).absolutePath());
}

void RecordDialog::start(Purpose purpose) {
  if (process_->state() != QProcess::NotRunning) return;
  if (!has_command()) return status_->setText("Type the command to run.");
  if (tabs_->currentIndex() == 0 && std::exchange(lacks_secret_, false)) {
    command_->setFocus();
    command_->setSelection(static_cast<int>(command_->text().indexOf(to_qt(std::string(kMask)))),
                           static_cast<int>(kMask.size()));
    return status_->setText(
        "This command had a secret, which was not saved. Type it in place of ***, or start again "
        "to run the command as it stands.");
  }
  if (!QFileInfo(folder_->text()).isDir())
    return status_->setText("There is no folder " + folder_->text());
  remember();
  purpose_ = purpose;
  const bool tunes = purpose == Purpose::Tune;
  const QString name = tunes ? "tuned"
                       : tabs_->currentIndex() == 1
                           ? QFileInfo(model_->currentText()).completeBaseName()
                           : "recording";
  output_ =
      QDir(folder_->text())
          .absoluteFilePath(name + QDateTime::currentDateTime().toString("-yyyyMMdd-HHmmss-zzz") +
                            (tunes ? ".json" : ".opscope"));
  forms_by_output_[output_] = form();
  activity_.clear();
  log_->clear();
  open_partial_->hide();
  was_asked_to_stop_ = false;
  progress_->setRange(0, tunes ? budget_->value() : 0);
  running_.start();
  process_->setWorkingDirectory(folder_->text());
  process_->start(own_program(), command_words());
  close_->setFocus();
  show_progress();
}

void RecordDialog::show_progress() {
  if (process_->state() == QProcess::NotRunning) return;
  const auto seconds = static_cast<int>(running_.elapsed() / 1000);
  progress_->setValue(std::min(seconds, progress_->maximum()));
  const QString subject =
      tabs_->currentIndex() == 0 ? masked(command_->text()) : model_->currentText();
  status_->setText(purpose_ == Purpose::Tune
                       ? QString("Tuning %1: %2 s of up to %3 s\n%4")
                             .arg(subject, QString::number(seconds),
                                  QString::number(progress_->maximum()), activity_)
                       : QString("Recording %1: %2 s").arg(subject, QString::number(seconds)));
}

void RecordDialog::finish(int status) {
  const bool tunes = purpose_ == Purpose::Tune;
  const std::string folder = tuning_folder(QFile::encodeName(output_).toStdString());
  const bool has_result = tunes
                              ? QFile::exists(QFile::decodeName(tuning_result_file(folder).c_str()))
                              : holds_events(output_);
  if (has_result && (status == 0 || was_asked_to_stop_)) {
    status_->clear();
    accept();
    return emit finished_run(tunes ? QFile::decodeName(folder.c_str()) : output_, purpose_);
  }
  if (!has_result && !tunes) QFile::remove(output_);
  open_partial_->setVisible(has_result && !tunes);
  const QString ending =
      was_asked_to_stop_ ? "was stopped" : QString("exited with status %1").arg(status);
  fail(tunes ? "Tuning " + ending + "."
             : "The command " + ending + (has_result ? "." : ", and nothing was recorded."));
}

void RecordDialog::fail(const QString& reason) {
  status_->setText(reason);
  command_->setFocus();
  emit failed(reason);
}

void RecordDialog::reject() {
  if (process_->processId() <= 0) return QDialog::reject();
  // A program can ignore the first request, and not the second.
  kill(-static_cast<pid_t>(process_->processId()),
       std::exchange(was_asked_to_stop_, true) ? SIGKILL : SIGTERM);
}

}  // namespace opscope::gui
