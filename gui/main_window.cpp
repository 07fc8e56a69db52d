// What the window does. main_window_parts.cpp builds it, and main_window_links.cpp leads from
// page to page.

#include "gui/main_window.hpp"

#include <QAction>
#include <QCheckBox>
#include <QDropEvent>
#include <QFileDialog>
#include <QMimeData>
#include <QProgressBar>
#include <QPushButton>
#include <QSettings>
#include <QTabWidget>

#include "gui/file_order.hpp"
#include "gui/pages/results_page.hpp"
#include "gui/text.hpp"
#include "gui/theme.hpp"
#include "gui/widgets/facet_picker.hpp"
#include "gui/widgets/table_card.hpp"
#include "profiler/present/tuning.hpp"

namespace opscope::gui {
namespace {

std::string to_path(const QString& name) { return QFile::encodeName(name).toStdString(); }

QString first_warning(const Document& document) {
  const Trace& trace = document.profile().trace;
  QStringList warnings;
  if (const int64_t status = trace.facts.exit_status.only().value_or(0); status != 0)
    warnings << QString("The recorded program exited with status %1, so its run may be incomplete.")
                    .arg(status);
  for (const std::string& warning : trace.warnings) warnings << prose(warning).section('\n', 0, 0);
  return warnings.isEmpty()
             ? ""
             : warnings.front() + (warnings.size() > 1 ? " The summary lists more." : "");
}

/// One file to look at, or before and after.
Files one_or_two(const QStringList& chosen) {
  const QStringList names = before_then_after(chosen);
  return names.size() == 2 ? Files{{to_path(names[0])}, {to_path(names[1])}}
                           : Files{{}, {to_path(names[0])}};
}

}  // namespace

void MainWindow::load_result(const std::function<Result(JobState&)>& source,
                             const std::string& path, bool is_measured) {
  problem_.clear();
  (is_measured ? measuring_ : loading_)->start([=, this](JobState& state) {
    return [=, this, result = source(state)] {
      shows_measurement_ = is_measured;
      findChild<ResultsPage*>()->show_result(result, file_name(path));
      stack_->setCurrentWidget(tabs_);
      tabs_->setCurrentWidget(page("results"));
      for (QAction* action : needing_a_file_) action->setEnabled(true);
      if (!view_) setWindowTitle(file_name(path) + " — opscope");
      show_notice(view_ ? first_warning(*view_->document) : "");
      remember({{}, {path}});
    };
  });
}

void MainWindow::measure_scenarios() {
  const std::string path = view_->document->files.after.front();
  load_result([path](JobState& state) { return run_whatif(path, state); }, path, true);
}

void MainWindow::open(const Files& files) {
  const std::string& path = files.after.front();
  if (files.before.empty() && holds_result(path))
    return load_result([path](JobState&) { return read_result(path); }, path, false);
  load([files](JobState& state) { return load_document(files, state); });
}

void MainWindow::narrow(const std::function<void(Narrowing&)>& change) {
  if (!view_) return;
  change(narrowing_);
  selecting_->start([this, document = view_->document, narrowing = narrowing_](JobState& state) {
    return [this, view = make_view(document, narrowing, state)] { show_view(view); };
  });
}

void MainWindow::clear_range() {
  narrow([](Narrowing& narrowing) { narrowing.time.reset(), narrowing.step.reset(); });
}

void MainWindow::load(const std::function<std::shared_ptr<const Document>(JobState&)>& source) {
  problem_.clear();
  loading_->start([this, source, narrowing = Narrowing{steady_->isChecked()}](JobState& state) {
    return [this, view = make_view(source(state), narrowing, state)] {
      show_document(*view->document);
      show_view(view);
      static_cast<Page*>(tabs_->currentWidget())->take_focus();
    };
  });
}

void MainWindow::cancel() {
  for (Job* job : {loading_, selecting_, measuring_}) job->cancel();
  if (view_) show_view(view_);  // takes back a selection that was only asked for
}

/// Puts away what belongs to the document before it.
void MainWindow::show_document(const Document& document) {
  selecting_->cancel();
  measuring_->cancel();
  if (std::exchange(shows_measurement_, false)) findChild<ResultsPage*>()->show_result({}, {});
  history_.clear();
  back_->setEnabled(false);
  const bool is_left_empty = tabs_->currentWidget() == page("results") ||
                             (tabs_->currentWidget() == page("compare") && document.before.empty());
  if (is_left_empty && !has_chosen_page_) tabs_->setCurrentWidget(page("summary"));
  if (view_ && view_->document->files.after != document.files.after) {
    for (TableCard* table : findChildren<TableCard*>()) table->search({});
  }
  const bool starts_comparing =
      !document.before.empty() && (!view_ || view_->document->before.empty() || document.tuning);
  stack_->setCurrentWidget(tabs_);
  if ((shows_measurement_ = document.tuning.has_value()))
    findChild<ResultsPage*>()->show_result(present::tuning_result(*document.tuning),
                                           to_qt(document.files.tuning));
  if (document.tuning && !has_chosen_page_) tabs_->setCurrentWidget(page("results"));
  if (starts_comparing && !has_chosen_page_) tabs_->setCurrentWidget(page("compare"));
  has_chosen_page_ = false;
  for (QAction* action : needing_a_file_ + needing_a_trace_) action->setEnabled(true);
  setWindowTitle(document.title() + " — opscope");
  run_again_->setVisible(recorder_->can_repeat(document));
  steady_->setEnabled(document.profile().steps.steady_count() > 0);
  show_notice(first_warning(document));
  remember(document.files);
}

void MainWindow::show_view(std::shared_ptr<const View> view) {
  view_ = std::move(view);
  for (const QString& name : page_names()) page(name)->show_view(view_);
  const Document& document = *view_->document;
  narrowing_ = view_->narrowing;
  showing_->setText(QString("%1%2: %3")
                        .arg(document.before.empty() ? "" : "Pages of one run show ",
                             document.run_name(), to_qt(view_->selection.describe())));
  if (steady_->isEnabled()) steady_->setChecked(narrowing_.steady_only);
  clear_range_->setVisible(narrowing_.time || narrowing_.step);
  facets_->show_view(*view_);
}

void MainWindow::show_notice(const QString& text) {
  notice_->setText("⚠ " + prose(text.toStdString()));
  banner_->setVisible(!text.isEmpty());
  show_output_->hide();
}

void MainWindow::show_failure(const QString& message) {
  show_notice(view_ ? message + "\nThe pages still show " + view_->document->title() + "."
                    : message);
}

Page* MainWindow::page(const QString& name) const {
  return static_cast<Page*>(tabs_->widget(static_cast<int>(page_names().indexOf(name))));
}

void MainWindow::show_page(const QString& name) {
  has_chosen_page_ = !view_;
  tabs_->setCurrentWidget(page(name));
  page(name)->take_focus();
}

void MainWindow::use_theme(bool dark) {
  set_dark_theme(dark);
  dark_->setChecked(dark);
  findChild<ResultsPage*>()->redraw();
  if (view_) show_view(view_);
}

bool MainWindow::is_busy() const {
  return std::ranges::any_of(findChildren<Job*>(), &Job::is_running);
}

void MainWindow::update_progress() {
  const int percent = loading_->percent();
  progress_->setRange(0, percent < 0 ? 0 : 100);
  progress_->setValue(percent);
  progress_->setVisible(is_busy());
  cancel_->setVisible(loading_->is_running() || selecting_->is_running() ||
                      measuring_->is_running());
  activity_->setText(loading_->is_running()     ? "Loading"
                     : measuring_->is_running() ? "Measuring"
                     : is_busy()                ? "Analysing"
                                                : "");
}

void MainWindow::choose_files(bool to_compare) {
  const QStringList names =
      QFileDialog::getOpenFileNames(this, to_compare ? "Choose the run or runs after the change"
                                                     : "Open one file, or before and after");
  if (names.isEmpty()) return;
  if (!to_compare)
    return names.size() > 2 ? show_notice("Open one file, or two to compare.")
                            : open(one_or_two(names));
  Files files{view_->document->files.after, {}};
  for (const QString& name : names) files.after.push_back(to_path(name));
  open(files);
}

void MainWindow::record(RecordDialog::Purpose purpose) {
  recorder_->offer(purpose, view_ != nullptr);
}

void MainWindow::run_again() {
  record(RecordDialog::Purpose::Compare);
  recorder_->repeat(*view_->document);
}

void MainWindow::open_run(const QString& path, RecordDialog::Purpose purpose) {
  if (purpose != RecordDialog::Purpose::Compare) return open({{}, {to_path(path)}});
  open({view_->document->files.after, {to_path(path)}});
  show_page("compare");
}

void MainWindow::remember(const Files& files) {
  constexpr qsizetype kRemembered = 10;
  if (settings_ == nullptr) return;
  QStringList recent = settings_->value("recent").toStringList();
  for (const auto* side : {&files.before, &files.after}) {
    const QFileInfo file(side->empty() ? "" : QFile::decodeName(side->front().c_str()));
    if (!file.isFile()) continue;
    recent.removeAll(file.absoluteFilePath());
    recent.prepend(file.absoluteFilePath());
  }
  settings_->setValue("recent", recent.mid(0, kRemembered));
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  const auto urls = event->mimeData()->urls();
  if (!urls.isEmpty() && urls.size() <= 2 && std::ranges::all_of(urls, &QUrl::isLocalFile))
    event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  QStringList names;
  for (const QUrl& url : event->mimeData()->urls()) names << url.toLocalFile();
  if (!names.isEmpty()) open(one_or_two(names));
}

void MainWindow::closeEvent(QCloseEvent* /*event*/) {
  if (settings_ == nullptr) return;
  settings_->setValue("geometry", saveGeometry());
  settings_->setValue("dark", is_dark_theme());
  settings_->setValue("steady", steady_->isChecked());
}

}  // namespace opscope::gui
